#ifndef LOCK_H
#define LOCK_H

/* flock(), but it gives up with -EBUSY after five seconds: the holder may have been stopped. */
int lock_patiently(int fd, int kind);

#endif
