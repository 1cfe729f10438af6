#include "words.h"
#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>

void make_lower(char *text)
{
    for (; *text; text++)
        *text = lower(*text);
}

const char *after_prefix(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (lower(*text) != lower(*prefix))
            return NULL;
    return text;
}

bool same_word(const char *a, const char *b)
{
    const char *rest = after_prefix(a, b);

    return rest && !*rest;
}

bool same_name(const char *a, const char *b)
{
    for (; *a == *b || name_letter(*a) == name_letter(*b); a++, b++)
        if (!*a)
            return true;
    return false;
}

static const char *next_letter(const char *text)
{
    while (*text && !strchr("abcdefghijklmnopqrstuvwxyz" DIGITS, lower(*text)))
        text++;
    return text;
}

bool same_letters(const char *a, const char *b)
{
    for (; a = next_letter(a), b = next_letter(b), lower(*a) == lower(*b); a++, b++)
        if (!*a)
            return true;
    return false;
}

static char *plain_copy(char *copy, size_t size, const char *name)
{
    size_t length = strnlen(name, size - 1);

    for (size_t i = 0; i < length; i++)
        copy[i] = name_letter(name[i]);
    copy[length] = '\0';
    return trimmed(copy);
}

bool name_matches(const char *pattern, const char *name)
{
    char pattern_copy[256], name_copy[256];

    if (!pattern)
        return true;
    pattern = plain_copy(pattern_copy, sizeof pattern_copy, pattern);
    name = plain_copy(name_copy, sizeof name_copy, name);
    return strpbrk(pattern, "*?[") ? fnmatch(pattern, name, 0) == 0 : strstr(name, pattern) != NULL;
}

bool next_word(const char **list, char *word, size_t size)
{
    if (!*list || !**list)
        return false;
    size_t length = strcspn(*list, " "), kept = MIN(length, size - 1);

    memcpy(word, *list, kept);
    word[kept] = '\0';
    *list += length + strspn(*list + length, " ");
    return true;
}

bool has_word(const char *list, const char *word)
{
    char each[64];

    while (next_word(&list, each, sizeof each))
        if (same_word(each, word))
            return true;
    return false;
}

char *trimmed(char *text)
{
    size_t length = strlen(text += strspn(text, BLANKS));

    while (length && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text;
}

size_t length_before_digits(const char *text)
{
    size_t length = strlen(text);

    while (length && strchr(DIGITS, text[length - 1]))
        length--;
    return length;
}

bool parse_number(const char *text, uint64_t *number)
{
    const char *hex = after_prefix(text, "0x"), *digits = hex ?: text;

    if (!*digits || digits[strspn(digits, hex ? HEX_DIGITS : DIGITS)])
        return false;
    errno = 0;
    *number = strtoull(digits, NULL, hex ? 16 : 10);
    return errno == 0;
}

void append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}
