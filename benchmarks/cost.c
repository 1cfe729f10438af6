/* Runs a command with its output thrown away, and prints its seconds, CPU seconds and peak KiB.
 * In C, because a child's peak memory starts at its parent's. */
#include "clock.h"
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC), status = 0;
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    struct rusage usage;

    if (argc < 2)
        return 2;
    pid_t child = fork();
    if (child == 0) {
        dup2(nowhere, STDOUT_FILENO);
        dup2(nowhere, STDERR_FILENO);
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status) {
        fprintf(stderr, "cost: %s failed (wait status %#x)\n", argv[1], status);
        return 1;
    }
    printf("%.6f %.6f %ld\n", (double)(clock_ns(CLOCK_MONOTONIC) - start) / 1e9,
           seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), usage.ru_maxrss);
    return 0;
}
