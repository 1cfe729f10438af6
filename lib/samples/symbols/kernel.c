#include "kernel.h"
#include "files.h"
#include <fcntl.h>
#include <stdio.h>

struct build_id kernel_build_id(const char *root)
{
    AUTO(close_stream) FILE *file = open_stream(AT_FDCWD, "%s/sys/kernel/notes", root);
    char notes[4096];

    return build_id_in_notes(notes, file ? fread(notes, 1, sizeof notes, file) : 0);
}

/* A line is "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". */
static bool parse_line(char *line, struct symbol *symbol, bool *is_in_module)
{
    uint64_t address = 0;
    char *rest = line;

    /* strtoull() would take as long as all the rest. */
    for (; *rest > ' '; rest++)
        address = address << 4 | ((*rest & 15) + (*rest > '9' ? 9 : 0));
    if (rest[0] != ' ' || !rest[1] || rest[2] != ' ' || rest[1] == 'A' || rest[1] == 'a')
        return false;
    char *name = rest + 3, *end = name + strcspn(name, "\t\n");
    *is_in_module = *end == '\t';
    *end = '\0';
    *symbol = (struct symbol){address, address, name, .rank = rest[1] >= 'a'};
    return true;
}

uint64_t kernel_address_of(const char *root, const char *name)
{
    enum { FIRST_LINES = 4000 }; /* per-CPU variables come first */
    AUTO(close_stream) FILE *file = open_stream(AT_FDCWD, "%s/proc/kallsyms", root);
    struct symbol symbol;
    bool is_in_module;
    char line[1024];

    for (int n = 0; file && n < FIRST_LINES && fgets(line, sizeof line, file); n++)
        if (parse_line(line, &symbol, &is_in_module) && strcmp(symbol.name, name) == 0)
            return symbol.start;
    return 0;
}

static bool is_end_marker(const char *name)
{
    static const char markers[][12] = {"_etext", "_einittext", "_edata", "_end", "__bss_stop"};

    if (*name == '_')
        TABLE_EACH (marker, markers)
            if (strcmp(name, *marker) == 0)
                return true;
    return false;
}

bool kernel_symbols_read(struct kernel_symbols *kernel, const char *root, bool with_modules)
{
    AUTO(close_stream) FILE *file = open_stream(AT_FDCWD, "%s/proc/kallsyms", root);
    size_t capacity = 0;

    if (!file || getdelim(&kernel->text, &capacity, '\0', file) < 0)
        return true;
    for (char *rest = kernel->text, *line; (line = strsep(&rest, "\n"));) {
        struct symbol symbol;
        bool is_in_module;

        /* The padding before each function has a name too, and would double the table. */
        if (!parse_line(line, &symbol, &is_in_module) || !symbol.start ||
            (is_in_module && !with_modules) || strncmp(symbol.name, "__pfx_", 6) == 0)
            continue;
        if (is_end_marker(symbol.name))
            symbol.name = NULL;
        if (!ARRAY_APPEND(&kernel->symbols, symbol))
            return false;
    }
    symbols_seal(&kernel->symbols);
    return true;
}

void kernel_symbols_free(struct kernel_symbols *kernel)
{
    free(kernel->symbols.items);
    free(kernel->text);
}
