/* Preloaded into the crawl's processes. It steps their wall clock, and notes how much of each file has been synced. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long step_milliseconds(void) {
    static volatile long *shared;
    if (!shared) {
        int file = open(CLOCK_FILE, O_RDONLY);
        shared = mmap(0, sizeof(long), PROT_READ, MAP_SHARED, file, 0);
        close(file);
    }
    return *shared;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) {
        long nanoseconds = now->tv_sec * 1000000000L + now->tv_nsec + step_milliseconds() * 1000000L;
        now->tv_sec = nanoseconds / 1000000000L;
        now->tv_nsec = nanoseconds % 1000000000L;
    }
    return result;
}

int gettimeofday(struct timeval *now, void *zone) {
    struct timespec exact;
    clock_gettime(CLOCK_REALTIME, &exact);
    now->tv_sec = exact.tv_sec;
    now->tv_usec = exact.tv_nsec / 1000;
    return 0;
}

time_t time(time_t *copy) {
    struct timespec exact;
    clock_gettime(CLOCK_REALTIME, &exact);
    return copy ? (*copy = exact.tv_sec) : exact.tv_sec;
}

int fsync(int file) {
    struct stat facts;
    char line[64];
    if (fstat(file, &facts)) return -1;
    int journal = open(SYNC_FILE, O_WRONLY | O_APPEND);
    int written = write(journal, line, snprintf(line, sizeof line, "%lu %ld\n", facts.st_ino, facts.st_size));
    close(journal);
    return written < 0 ? -1 : 0;
}

int fdatasync(int file) { return fsync(file); }
