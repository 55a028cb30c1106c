// Sixteen bodies under gravity, which is all arithmetic.
#include <math.h>
#include <stdio.h>

enum { bodies = 16 };
static struct { double x, y, z, vx, vy, vz, mass; } b[bodies];

int main(void) {
  const double dt = 0.001;
  for (int i = 0; i < bodies; i++) b[i].x = i % 4, b[i].y = i / 4, b[i].z = i % 3, b[i].mass = 1 + i / 16.0;
  for (int steps = 200000; steps > 0; steps--) {
    for (int i = 0; i < bodies; i++) {
      for (int j = i + 1; j < bodies; j++) {
        double dx = b[i].x - b[j].x, dy = b[i].y - b[j].y, dz = b[i].z - b[j].z;
        double squared = dx * dx + dy * dy + dz * dz + 0.01, pull = dt / (squared * sqrt(squared));
        b[i].vx -= dx * b[j].mass * pull, b[i].vy -= dy * b[j].mass * pull, b[i].vz -= dz * b[j].mass * pull;
        b[j].vx += dx * b[i].mass * pull, b[j].vy += dy * b[i].mass * pull, b[j].vz += dz * b[i].mass * pull;
      }
    }
    for (int i = 0; i < bodies; i++) b[i].x += dt * b[i].vx, b[i].y += dt * b[i].vy, b[i].z += dt * b[i].vz;
  }
  printf("{\"x\":%.17g}\n", b[0].x);
}
