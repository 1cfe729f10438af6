#include "lock.h"
#include "clock.h"
#include <errno.h>
#include <sys/file.h>

int lock_patiently(int fd, int kind)
{
    const struct timespec pause = timespec_of(2 * MILLISECOND);
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + 5 * SECOND;

    while (flock(fd, kind | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return -errno;
        if (clock_ns(CLOCK_MONOTONIC) > deadline)
            return -EBUSY;
        nanosleep(&pause, NULL);
    }
    return 0;
}
