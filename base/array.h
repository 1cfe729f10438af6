/* Arrays that grow. `items` comes first, so AUTO_FREE releases a whole array. */
#ifndef ARRAY_H
#define ARRAY_H

#include "macros.h"
#include <stdbool.h>

#define ARRAY_FIELDS(type)                                                                         \
    type *items;                                                                                   \
    size_t count, capacity
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        ARRAY_FIELDS(type);                                                                        \
    }

/* Both are false when memory has run out. */
#define ARRAY_RESERVE(array, wanted)                                                               \
    ((wanted) <= (array)->capacity ||                                                              \
     array_grow(&(array)->items, &(array)->capacity, wanted, sizeof(typeof(*(array)->items))))
#define ARRAY_APPEND(array, ...)                                                                   \
    ({                                                                                             \
        bool has_room = ARRAY_RESERVE(array, (array)->count + 1);                                  \
        if (has_room)                                                                              \
            (array)->items[(array)->count++] = __VA_ARGS__;                                        \
        has_room;                                                                                  \
    })

#define ARRAY_EACH(item, array)                                                                    \
    for (typeof((array)->items + 0) item = (array)->items;                                         \
         item && item < (array)->items + (array)->count; item++)

#define ARRAY_SORT(array, compare)                                                                 \
    ((array)->count > 1                                                                            \
         ? qsort((array)->items, (array)->count, sizeof(typeof(*(array)->items)), compare)         \
         : (void)0)

bool array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);

#endif
