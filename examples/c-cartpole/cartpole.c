// Balances a pole on a cart with a PD controller, for up to five seconds:
//
//   cartpole --kp=40 --kd=10 --theta0=0.2
//
// It uses only + - * /, so every build gives the same bits, as long as the compiler
// does not fuse a product with a sum. The build lines in the two sweeps forbid that.
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double gravity = 9.81, cart_mass = 1, pole_mass = 0.1, half_length = 0.5;
static const double dt = 0.01, max_force = 20;
static const int max_steps = 500;

// option returns the number in the argument that begins with prefix.
static double option(char **argv, const char *prefix) {
  size_t size = strlen(prefix);
  for (char **arg = argv + 1; *arg; arg++) {
    if (strncmp(*arg, prefix, size) != 0) continue;
    char *end;
    double value = strtod(*arg + size, &end);
    if (end != *arg + size && *end == '\0') return value;
  }
  fprintf(stderr, "cartpole needs %sNUMBER\n", prefix);
  exit(2);
}

// mix adds a big-endian double to an FNV-1a hash.
static uint32_t mix(uint32_t hash, double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  for (int shift = 56; shift >= 0; shift -= 8) hash = (hash ^ (uint8_t)(bits >> shift)) * 0x01000193;
  return hash;
}

int main(int argc, char **argv) {
  const double kp = option(argv, "--kp="), kd = option(argv, "--kd="), total_mass = cart_mass + pole_mass;
  double x = 0, v = 0, theta = option(argv, "--theta0="), omega = 0;
  uint32_t fingerprint = 0x811c9dc5;
  int steps = 0;
  while (steps < max_steps) {
    double q = theta * theta;
    double sine = theta * (1 - q / 6 * (1 - q / 20 * (1 - q / 42 * (1 - q / 72 * (1 - q / 110)))));
    double cosine = 1 - q / 2 * (1 - q / 12 * (1 - q / 30 * (1 - q / 56 * (1 - q / 90))));

    double force = fmax(-max_force, fmin(max_force, kp * theta + kd * omega + x + v));
    double push = (force + pole_mass * half_length * omega * omega * sine) / total_mass;
    double alpha = (gravity * sine - cosine * push) / (half_length * (4.0 / 3 - pole_mass * cosine * cosine / total_mass));
    double acceleration = push - pole_mass * half_length * alpha * cosine / total_mass;

    x += dt * v;
    v += dt * acceleration;
    theta += dt * omega;
    omega += dt * alpha;

    fingerprint = mix(mix(mix(mix(fingerprint, x), v), theta), omega);
    steps++;
    if (fabs(theta) > 0.8 || fabs(x) > 2.4) break;
  }

  bool balanced = steps == max_steps && fabs(theta) < 0.05 && fabs(x) < 0.5;
  printf("{\"steps\":%d,\"balanced\":%s,\"fingerprint\":\"%08x\"}\n", steps, balanced ? "true" : "false", (unsigned)fingerprint);
}
