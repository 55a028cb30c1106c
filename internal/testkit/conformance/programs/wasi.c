// Every program for WASI, in one module. The first argument names the program, and the file .arg holds ARG.
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

#define PROGRAM(name) if (!strcmp(argv[1], #name))
#define MUST(condition) if (!(condition)) printf("line %d: errno %d\n", __LINE__, errno), exit(9)

extern char **environ;
static char arg[4096], block[1 << 20];
static void *volatile kept;

static int down(int);
static int (*volatile next)(int) = down;
static int down(int n) { return next(n + 1) + 1; }

static int put(const char *path, const char *text, size_t size) {
  int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  return fd >= 0 && write(fd, text, size) == size && !close(fd);
}

static void hex(const char *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) printf("%02x", (unsigned char)bytes[i]);
  puts("");
}

static void dump(const char *path) {
  int fd = open(path, O_RDONLY);
  MUST(fd >= 0);
  hex(block, read(fd, block, sizeof block));
}

static void list(const char *path) {
  DIR *folder = opendir(path);
  MUST(folder);
  for (struct dirent *entry; (entry = readdir(folder));) printf("%s%s ", entry->d_name, entry->d_type == DT_DIR ? "/" : "");
  puts("");
}

static void now(clockid_t clock) {
  struct timespec t;
  MUST(!clock_gettime(clock, &t));
  printf("%lld.%09ld\n", t.tv_sec, t.tv_nsec);
}

static void files(void) {
  struct stat s;
  int fd = open("given", O_RDWR);
  MUST(pwrite(fd, "X", 1, 1) == 1 && !ftruncate(fd, 3) && !ftruncate(fd, 5));
  fd = open("given", O_WRONLY | O_APPEND);
  MUST(write(fd, "!", 1) == 1 && read(fd, block, 1) < 0);
  dump("./empty/../given");
  MUST(!stat("given", &s) && s.st_size == 6 && s.st_mtime == 0);

  fd = open("empty/inside/gone", O_RDWR | O_CREAT | O_EXCL, 0666);
  MUST(lseek(fd, 8190, SEEK_SET) == 8190 && write(fd, "abcd", 4) == 4 && !unlink("empty/inside/gone"));
  MUST(pread(fd, block, 100, 8189) == 5);
  hex(block, 5);

  MUST(open("given", O_WRONLY | O_CREAT | O_EXCL, 0666) < 0 && errno == EEXIST);
  MUST(open("no/file", O_WRONLY | O_CREAT, 0666) < 0 && errno == ENOENT);
  MUST(open("given/file", O_RDONLY) < 0 && errno == ENOTDIR);
  MUST(rmdir("empty") < 0 && errno == ENOTEMPTY);
  MUST(rename("empty", "empty/inside/loop") < 0 && errno == EINVAL);
  MUST(symlink("given", "link") < 0 && link("given", "link") < 0 && open("../outside", O_WRONLY | O_CREAT, 0666) < 0);
  MUST(!mkdir("b", 0777) && put("b/z", "z", 1) && put("b/a", "a", 1) && put("b/m", "m", 1) && !rename("b", "empty/inside"));
  MUST(!rename("empty/inside/a", "empty/inside/z"));
  list(".");
  list("empty/inside");
}

static void large(void) {
  struct stat s;
  int fd = openat(open("data", O_RDONLY | O_DIRECTORY), "big", O_RDONLY);
  MUST(!lstat("data/big", &s) && S_ISREG(s.st_mode) && pread(fd, block, 100, s.st_size - 6) == 6);
  MUST(open("data/big", O_WRONLY) < 0 && errno == EROFS);
  printf("%lld %s", s.st_size, block);
}

int main(int argc, char **argv) {
  size_t size = read(open(".arg", O_RDONLY), arg, sizeof arg - 1);
  int number = atoi(arg);
  PROGRAM(echo) puts(arg);
  PROGRAM(polite) fwrite(arg, 1, size, stdout), puts(""), fputs("aside\n", stderr);
  PROGRAM(exit) puts("before"), exit(number);
  PROGRAM(bytes) write(1, "\xff\xfe\0\r\n\x80", 6);
  PROGRAM(data) dump(arg);
  PROGRAM(read) puts(open(arg, O_RDONLY) < 0 ? "blocked" : "opened");
  PROGRAM(recursion) printf("%d\n", down(0));
  PROGRAM(loop) for (write(1, "looping\n", 8);;) kept = 0;
  PROGRAM(trap) write(1, "before\n", 7), kept = *(void *volatile *)0xfffffff0;
  PROGRAM(files) files();
  PROGRAM(large) large();
  PROGRAM(exception) {
    for (char *c = arg; *c; c++) *c = toupper(*c);
    puts("before"), fputs(arg, stderr), exit(1);
  }
  PROGRAM(network) {
    // A module cannot make a socket. It could only be handed one.
    __wasi_fdstat_t stat;
    for (int fd = 3; fd < 64; fd++) MUST(__wasi_fd_fdstat_get(fd, &stat) || stat.fs_filetype != __WASI_FILETYPE_SOCKET_STREAM);
    puts("blocked");
  }
  PROGRAM(environment) {
    for (int i = 2; i < argc; i++) printf("[%s]", argv[i]);
    for (char **pair = environ; *pair; pair++) printf("<%s>", *pair);
    puts(getchar() == EOF ? "listed" : "stdin is open");
  }
  PROGRAM(leftovers) {
    int *grown = (int *)(__builtin_wasm_memory_grow(0, 1) << 16);
    puts(kept || *grown || !access(arg, F_OK) ? "dirty" : "clean");
    kept = grown, *grown = 1, put(arg, "left", 4);
  }
  PROGRAM(hog) for (int i = 0; i < number; i++) {
    MUST(kept = malloc(sizeof block));
    memset(kept, 1, sizeof block);
  }
  PROGRAM(flood) for (memset(block, 'x', 1023), block[1023] = '\n';;) write(strcmp(arg, "stdout") ? 2 : 1, block, 1024);
  PROGRAM(sized) memset(block, 'x', number - 1), puts(block);
  PROGRAM(disk) {
    write(1, "trying\n", 7);
    int fd = open("filler", O_WRONLY | O_CREAT, 0666), left = 1024;
    while (left && write(fd, block, sizeof block) == sizeof block) left--;
    puts(left ? "stopped" : "unbounded");
  }
  PROGRAM(outputs) {
    // ARG is the number of files, the size of each, and the exit code.
    int each, code;
    sscanf(arg, "%d %d %d", &number, &each, &code);
    MUST(put("other", "", 0) && !mkdir("out", 0777));
    while (number--) MUST(sprintf(arg, "out/%d", number) && put(arg, block, each));
    return code;
  }
  PROGRAM(noise) {
    now(CLOCK_REALTIME), sleep(3600), now(CLOCK_MONOTONIC);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){7200}, 0), now(CLOCK_REALTIME);
    getentropy(block, 5), getentropy(block + 5, 15), hex(block, 20);
  }
}
