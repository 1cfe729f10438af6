#include "hash.h"
#include "messages.h"
#include "output.h"
#include <stddef.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>

#define NUMBER(key, width)                                                                         \
    {                                                                                              \
#key, offsetof(struct dramstat_scope, key), width, 0                                       \
    }
#define WORDS(key, widest)                                                                         \
    {                                                                                              \
#key, offsetof(struct dramstat_scope, key), sizeof #key - 1, widest                        \
    }
static const struct scope_column {
    const char *heading;
    size_t offset;
    int width, widest; /* `widest` is 0 for numbers */
} scope_columns[SCOPE_COLUMNS] = {
    WORDS(region, 24), NUMBER(socket, 6), NUMBER(channel, 7), WORDS(pmu, 28),  NUMBER(node, 5),
    NUMBER(cpu, 5),    NUMBER(pid, 7),    WORDS(cgroup, 34),  WORDS(name, 16),
};

/* Among cgroups, a mere name such as `other` stands in their column, which needs the room. */
static struct dramstat_scope scope_as_shown(const struct table *table, struct dramstat_scope scope)
{
    for (int i = 0; i < SCOPE_COLUMNS; i++)
        if (scope_columns[i].offset == offsetof(struct dramstat_scope, cgroup) &&
            table->scope_widths[i] && !scope.cgroup && scope.pid == DRAMSTAT_NONE) {
            scope.cgroup = scope.name;
            scope.name = NULL;
        }
    return scope;
}

/* NULL if the scope lacks it. */
static const char *scope_text(const struct dramstat_scope *scope, const struct scope_column *column,
                              char digits[GROUPED_SIZE])
{
    const void *field = (const char *)scope + column->offset;

    if (column->widest)
        return *(const char *const *)field;
    if (*(const int *)field == DRAMSTAT_NONE)
        return NULL;
    return rounded(digits, *(const int *)field, 0);
}

static void widen_scope_columns(struct table *table, const struct dramstat_scope *scope)
{
    struct dramstat_scope shown = scope_as_shown(table, *scope);

    for (int i = 0; i < SCOPE_COLUMNS; i++) {
        const struct scope_column *column = &scope_columns[i];
        char digits[GROUPED_SIZE];

        if (table->scope_widths[i] && !column->widest)
            continue;
        const char *text = scope_text(&shown, column, digits);
        int width = text ? MAX(column->width, MIN((int)printable_width(text), column->widest)) : 0;
        if (width > table->scope_widths[i]) {
            table->scope_widths[i] = column->widest ? MAX(width, 5) : width;
            table->lines_since_head = 0;
        }
    }
}

#define SHORT_CHANNEL "chan"

static bool is_cut_short(const struct output *output, int column)
{
    return output->table.is_crowded &&
           scope_columns[column].offset == offsetof(struct dramstat_scope, channel);
}

static void scope_cell(struct output *output, int column, const char *text)
{
    int width = output->table.scope_widths[column];

    if (is_cut_short(output, column))
        width = (int)strlen(SHORT_CHANNEL);
    text_padded(&output->text, text, scope_columns[column].widest ? -width : width);
    text_char(&output->text, ' ');
}

void table_scope_headings(struct output *output, bool blank)
{
    for (int i = 0; i < SCOPE_COLUMNS; i++) {
        const char *heading = is_cut_short(output, i) ? SHORT_CHANNEL : scope_columns[i].heading;

        if (output->table.scope_widths[i])
            scope_cell(output, i, blank ? "" : heading);
    }
}

void table_scope(struct output *output, const struct dramstat_scope *scope, const char *label)
{
    struct dramstat_scope shown = scope_as_shown(&output->table, *scope);

    for (int i = 0; i < SCOPE_COLUMNS; i++) {
        char digits[GROUPED_SIZE];

        if (!output->table.scope_widths[i])
            continue;
        const char *text = scope_text(&shown, &scope_columns[i], digits);
        scope_cell(output, i, text ?: label ?: "");
        label = text ? label : NULL;
    }
}

bool table_header_is_due(struct output *output)
{
    struct table *table = &output->table;
    struct winsize window;

    /* As vmstat does, once a screen. The size is asked for only then. */
    if (output->is_terminal && table->lines_since_head > table->screen_lines)
        table->lines_since_head = 0;
    if (table->lines_since_head)
        return false;
    bool has_size = output->is_terminal && ioctl(output->fd, TIOCGWINSZ, &window) == 0;
    table->screen_lines = has_size && window.ws_row > 8 ? window.ws_row - 4 : 20;
    return true;
}

void table_time(struct output *output, const char *text)
{
    if (output->table.interval_ns) {
        text_padded(&output->text, text, -(int)strlen(output->table.time));
        text_char(&output->text, ' ');
    }
}

static void set_digits(char *at, int count, int64_t number)
{
    for (; count-- > 0; number /= 10)
        at[count] = (char)('0' + number % 10);
}

/* The calendar is asked once a minute: it is the slowest part of a line. */
static void set_time(struct table *table, int64_t time_ns)
{
    time_t seconds = time_ns / SECOND;
    bool shows_ms = table->interval_ns % SECOND;
    struct tm local;

    if (!*table->time || seconds / 60 != table->minute)
        strftime(table->time, sizeof table->time, shows_ms ? "%T.000" : "%T",
                 localtime_r(&seconds, &local));
    table->minute = seconds / 60;
    set_digits(table->time + strlen("hh:mm:"), 2, seconds % 60);
    if (shows_ms)
        set_digits(table->time + strlen("hh:mm:ss."), 3, time_ns / MILLISECOND);
}

static char mark_of(enum dramstat_status status)
{
    return " *~--!"[status];
}

void table_figure(struct output *output, const char *figure, int width, enum dramstat_status status)
{
    bool is_shown = status < DRAMSTAT_NOT_COUNTED;
    const char *text = is_shown ? figure : "-";
    int padding = width - (int)strlen(text);

    text_repeat(&output->text, ' ', MAX(padding, 1));
    if (status != DRAMSTAT_OK)
        output_style(output, status == DRAMSTAT_INVALID ? STYLE_BAD
                             : is_shown                 ? STYLE_CAUTION
                                                        : STYLE_FAINT);
    text_add(&output->text, text);
    text_char(&output->text, (char)(mark_of(status) == '-' ? ' ' : mark_of(status)));
    if (status != DRAMSTAT_OK)
        output_style(output, STYLE_PLAIN);
}

void table_end_line(struct output *output)
{
    text_end_line(&output->text);
    output_style(output, STYLE_PLAIN);
    output->table.lines_since_head++;
}

static bool is_new_note(struct table *table, const char *words)
{
    uint64_t hash = hash_text(EMPTY_HASH, words, SIZE_MAX);

    for (size_t i = 0; i < MIN(table->note_count, MAX_NOTES); i++)
        if (table->notes[i] == hash)
            return false;
    table->notes[table->note_count++ % MAX_NOTES] = hash;
    return true;
}

/* Each mark is explained once. */
static void add_note(struct output *output, const struct dramstat_reading *reading)
{
    char note[512];

    if (reading->status == DRAMSTAT_OK || reading->vacant ||
        !is_new_note(&output->table, reading->reason ?: "") ||
        (reading->reason && was_noticed(reading->reason)))
        return;
    if (reading->status == DRAMSTAT_SCALED)
        snprintf(note, sizeof note,
                 "scaled: it shared a counter, and was counted part of the time");
    else
        snprintf(note, sizeof note, "%s: %s",
                 reading->status == DRAMSTAT_NOT_COUNTED ? "not counted"
                                                         : dramstat_status_name(reading->status),
                 reading->reason);
    output_style(output, STYLE_FAINT);
    text_format(&output->text, "%c ", mark_of(reading->status));
    text_wrapped(&output->text, note, 2, LINE_WIDTH);
    output_style(output, STYLE_PLAIN);
}

void table_readings(struct output *output, const struct dramstat_reading *readings, size_t count)
{
    struct table *table = &output->table;

    if (table->interval_ns)
        set_time(table, readings->time_ns);
    for (size_t i = 0; i < count; i++)
        widen_scope_columns(table, &readings[i].scope);
    (table->layout == LAYOUT_COLUMNS ? columns_readings : list_readings)(output, readings, count);
    for (size_t i = 0; i < count; i++)
        add_note(output, &readings[i]);
}
