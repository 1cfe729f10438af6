/* The small change of parsing names. Only ASCII has a letter case here, whatever the locale. */
#ifndef WORDS_H
#define WORDS_H

#include "macros.h"
#include <stdbool.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define BLANKS " \t\r\v\f"

static inline char lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? (char)(letter - 'A' + 'a') : letter;
}

/* Tools part an event from its mask with '.', ':' or '_'. */
static inline char name_letter(char letter)
{
    return letter == '.' || letter == ':' ? '_' : lower(letter);
}

void make_lower(char *text);
/* What follows `prefix`, in any letter case; NULL if `text` does not start with it. */
const char *after_prefix(const char *text, const char *prefix);
bool same_word(const char *a, const char *b);
/* By name_letter(). */
bool same_name(const char *a, const char *b);
/* By letters and digits alone. */
bool same_letters(const char *a, const char *b);
/* A shell pattern for the whole name, or else any part of it; by name_letter(). NULL matches all.
 */
bool name_matches(const char *pattern, const char *name);

/* Takes the next of a list of words with spaces between them, which may be NULL. */
bool next_word(const char **list, char *word, size_t size);
bool has_word(const char *list, const char *word);

char *trimmed(char *text);
/* The length without the digits at its end. */
size_t length_before_digits(const char *text);
/* Decimal, or hexadecimal after 0x; false if it is anything else or needs more than 64 bits. */
bool parse_number(const char *text, uint64_t *number);
/* What does not fit is left out. */
PRINTF_LIKE(3) void append(char *text, size_t size, const char *format, ...);

#endif
