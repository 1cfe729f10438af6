#ifndef MACROS_H
#define MACROS_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN and MAX */
#include <unistd.h>

#define LENGTH(table) (sizeof(table) / sizeof *(table))
#define TABLE_EACH(item, table)                                                                    \
    for (typeof(&(table)[0]) item = (table); item < (table) + LENGTH(table); item++)

/* For qsort: negative, zero or positive, without overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Released when the variable goes out of scope. */
#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free_pointer_at)
#define AUTO_CLOSE AUTO(close_descriptor)

static inline void free_pointer_at(void *address)
{
    void *pointer;

    __builtin_memcpy(&pointer, address, sizeof pointer);
    free(pointer);
}

static inline void close_descriptor(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

#endif
