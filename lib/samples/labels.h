/* Each distinct string once, under a small number. */
#ifndef LABELS_H
#define LABELS_H

#include "keymap.h"

typedef uint32_t label_t;

enum { NO_LABEL }; /* the empty string; also given when memory has run out */

struct labels {
    struct keymap map;
    bool failed;
};

void labels_init(struct labels *labels);
/* The text ends at a zero byte, or after `size` bytes. */
label_t label_of(struct labels *labels, const char *text, size_t size);
PRINTF_LIKE(2) label_t label_format(struct labels *labels, const char *format, ...);
/* In hexadecimal, without the zeros at its end, with which perf pads it. */
label_t label_of_build_id(struct labels *labels, const uint8_t *id, size_t size);
const char *label_text(const struct labels *labels, label_t label);
void labels_free(struct labels *labels);

#endif
