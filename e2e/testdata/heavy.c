// Three simulations that only compute. The argument chooses one.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// bodies is sixteen masses under gravity. Nearly every operation loads or stores.
static double bodies(void) {
  enum { count = 16 };
  static struct { double x, y, z, vx, vy, vz, mass; } b[count];
  const double dt = 0.001;
  for (int i = 0; i < count; i++) b[i].x = i % 4, b[i].y = i / 4, b[i].z = i % 3, b[i].mass = 1 + i / 16.0;
  for (int step = 0; step < 200000; step++) {
    for (int i = 0; i < count; i++) {
      for (int j = i + 1; j < count; j++) {
        double dx = b[i].x - b[j].x, dy = b[i].y - b[j].y, dz = b[i].z - b[j].z;
        double squared = dx * dx + dy * dy + dz * dz + 0.01, pull = dt / (squared * sqrt(squared));
        b[i].vx -= dx * b[j].mass * pull, b[i].vy -= dy * b[j].mass * pull, b[i].vz -= dz * b[j].mass * pull;
        b[j].vx += dx * b[i].mass * pull, b[j].vy += dy * b[i].mass * pull, b[j].vz += dz * b[i].mass * pull;
      }
    }
    for (int i = 0; i < count; i++) b[i].x += dt * b[i].vx, b[i].y += dt * b[i].vy, b[i].z += dt * b[i].vz;
  }
  return b[0].x;
}

// pendulum is driven and damped. Its time goes to the maths library.
static double pendulum(void) {
  const double dt = 0.0001;
  double theta = 0.2, omega = 0;
  for (int step = 0; step < 5000000; step++) {
    omega += dt * (0.9 * cos(dt * step * 2 / 3) - sin(theta) - omega / 2);
    theta += dt * omega;
  }
  return theta;
}

// darts finds pi by Monte Carlo, with all its state in registers.
static double darts(void) {
  const int throws = 50000000;
  uint64_t state = 1;
  int hits = 0;
  for (int i = 0; i < throws; i++) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    double x = (uint32_t)state / 0x1p32, y = (uint32_t)(state >> 32) / 0x1p32;
    hits += x * x + y * y < 1;
  }
  return 4.0 * hits / throws;
}

int main(int argc, char **argv) {
  printf("{\"result\":%.17g}\n", !strcmp(argv[1], "bodies") ? bodies() : !strcmp(argv[1], "pendulum") ? pendulum() : darts());
}
