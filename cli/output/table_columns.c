/* The table of traffic: a line for each scope, a column for each metric, and totals. */
#include "output.h"

enum column_id { CALLS, TIME, READ, WRITE, TOTAL, PEAK, LOCAL, REMOTE, CACHE, QUEUE };

static const struct column {
    const char *metric, *heading, *unit;
    int width, decimals;
    double scale;
    enum { RATE, AMOUNT, QUOTIENT } kind;
} columns[] = {
    [CALLS] = {"calls", "calls", "", 9, 0, 1, AMOUNT},
    [TIME] = {"time", "time", "s", 9, 3, 1e-9, QUOTIENT},
    [READ] = {"read", "read", "GB/s", 8, 2, 1e-9, RATE},
    [WRITE] = {"write", "write", "GB/s", 8, 2, 1e-9, RATE},
    [TOTAL] = {"total", "total", "GB/s", 8, 2, 1e-9, RATE},
    [PEAK] = {"", "of peak", "%", 8, 0, 100, QUOTIENT},
    [LOCAL] = {"local", "local", "GB/s", 7, 2, 1e-9, RATE},
    [REMOTE] = {"remote", "remote", "GB/s", 7, 2, 1e-9, RATE},
    [CACHE] = {"llc_occupancy", "cache", "MB", 6, 1, 1e-6, AMOUNT},
    [QUEUE] = {"queue_latency", "queue", "ns", 5, 0, 1, QUOTIENT},
    {"row_hit", "hit", "%", 4, 0, 100, QUOTIENT},
    {"row_empty", "empty", "%", 5, 0, 100, QUOTIENT},
    {"row_conflict", "confl", "%", 5, 0, 100, QUOTIENT},
    {"utilization", "bus", "%", 5, 1, 100, QUOTIENT},
    {"latency", "latency", "ns", 8, 1, 1, QUOTIENT},
};

enum { COLUMNS = LENGTH(columns) };

struct figure {
    bool is_present;
    enum dramstat_status status;
    double value;
    double amount; /* of a rate, in its whole time */
};

struct line {
    struct dramstat_scope scope;
    struct figure figures[COLUMNS];
    double peak;
    int64_t duration_ns;
    unsigned parts; /* the lines that were added to make it */
    bool is_vacant;
};

static int column_of(const char *metric)
{
    for (int i = 0; i < COLUMNS; i++)
        if (*columns[i].metric == *metric && strcmp(columns[i].metric, metric) == 0)
            return i;
    return -1;
}

static void add_figure(struct figure *sum, struct figure part)
{
    if (part.is_present)
        *sum = (struct figure){true, MAX(sum->status, part.status), sum->value + part.value,
                               sum->amount + part.amount};
}

/* Takes the readings of one scope, and returns their number. */
static size_t take_line(struct line *line, const struct dramstat_reading *readings, size_t count)
{
    size_t taken = 0;

    *line = (struct line){.scope = readings->scope, .is_vacant = readings->vacant};
    for (; taken < count && dramstat_same_scope(&readings[taken].scope, &line->scope); taken++) {
        const struct dramstat_reading *reading = &readings[taken];
        int column = column_of(reading->metric);

        if (column < 0)
            continue;
        double seconds = columns[column].kind == RATE ? (double)reading->duration_ns / 1e9 : 1;
        line->figures[column] = (struct figure){
            true, reading->status, seconds > 0 ? reading->value / seconds : 0, reading->value};
        line->duration_ns = MAX(line->duration_ns, reading->duration_ns);
        line->peak = MAX(line->peak, reading->peak);
    }
    if (!line->figures[TOTAL].is_present) {
        add_figure(&line->figures[TOTAL], line->figures[READ]);
        add_figure(&line->figures[TOTAL], line->figures[WRITE]);
    }
    return taken;
}

/* Ratios and latencies do not add up, so a total has none. */
static void add_line(struct line *sum, const struct line *part, int64_t whole_ns)
{
    /* In a sum of intervals, a process or cgroup may have been there for a part of the time. */
    bool is_passing = part->scope.pid != DRAMSTAT_NONE || part->scope.cgroup;
    double share = is_passing && whole_ns ? (double)part->duration_ns / (double)whole_ns : 1;

    for (int i = 0; i < COLUMNS; i++) {
        struct figure figure = part->figures[i];

        figure.value *= share;
        if (columns[i].kind != QUOTIENT)
            add_figure(&sum->figures[i], figure);
    }
    sum->peak += part->peak;
    sum->parts++;
}

static void choose_columns(struct table *table, const struct dramstat_reading *readings,
                           size_t count)
{
    unsigned metrics = 0;

    for (size_t i = 0; i < count; i++) {
        int column = column_of(readings[i].metric);

        metrics |= (column < 0 ? 0 : BIT(column)) | (readings[i].peak > 0 ? BIT(PEAK) : 0);
    }
    /* Beside the details there is no room for what can be worked out from the rest. */
    table->is_crowded = metrics & BIT(QUEUE);
    if (table->is_crowded)
        metrics &= ~BIT(PEAK);
    else if (metrics & BIT(READ))
        metrics |= BIT(TOTAL);
    if (metrics != table->metrics)
        table->lines_since_head = 0;
    table->metrics = metrics;
}

static void print_header(struct output *output)
{
    for (int is_unit = 0; is_unit < 2; is_unit++) {
        output_style(output, is_unit ? STYLE_FAINT : STYLE_HEADING);
        table_time(output, is_unit ? "" : "time");
        table_scope_headings(output, is_unit);
        for (int i = 0; i < COLUMNS; i++)
            if (output->table.metrics & BIT(i))
                text_format(&output->text, "%*s ", columns[i].width,
                            is_unit ? columns[i].unit : columns[i].heading);
        table_end_line(output);
    }
}

static void print_line(struct output *output, struct line *line, const char *label)
{
    if (line->peak > 0) {
        line->figures[PEAK] = line->figures[TOTAL];
        line->figures[PEAK].value /= line->peak;
    }
    if (label)
        output_style(output, STYLE_HEADING);
    table_time(output, output->table.time);
    table_scope(output, &line->scope, label);
    for (int i = 0; i < COLUMNS; i++) {
        const struct figure *figure = &line->figures[i];
        char digits[GROUPED_SIZE];
        const char *text = "";

        if (!(output->table.metrics & BIT(i)))
            continue;
        /* A large figure gives up its decimals before it pushes its neighbours. */
        for (int decimals = columns[i].decimals; figure->is_present && decimals >= 0; decimals--) {
            text = rounded(digits, figure->value * columns[i].scale, decimals);
            if ((int)strlen(text) < columns[i].width)
                break;
        }
        table_figure(output, text, columns[i].width, figure->status);
    }
    table_end_line(output);
}

static bool is_known(const struct figure *figure)
{
    return figure->is_present && figure->status < DRAMSTAT_NOT_COUNTED;
}

static void print_amount(struct text *text, const struct figure *rate, const char *what)
{
    if (is_known(rate))
        text_format(text, "%s%.3f GB %s", rate->status == DRAMSTAT_OK ? "" : "about ",
                    rate->amount / 1e9, what);
}

/* For a single total, the amounts say more than the rates. */
static void print_amounts(struct output *output, const struct line *total, double seconds)
{
    struct text *text = &output->text;
    size_t start = text->count;

    print_amount(text, &total->figures[READ], "read ");
    if (text->count == start) {
        print_amount(text, &total->figures[TOTAL], "moved ");
    } else if (is_known(&total->figures[WRITE])) {
        text_add(text, "and ");
        print_amount(text, &total->figures[WRITE], "written ");
    }
    if (text->count > start)
        text_format(text, "in %.3f s\n", seconds);
}

/* Ends a socket's channels with their sum, joined by what is known of the socket as a whole. */
static void print_socket(struct output *output, struct line *sum, const struct line *whole,
                         bool is_only_socket)
{
    for (int i = 0; whole && i < COLUMNS; i++)
        add_figure(&sum->figures[i], whole->figures[i]);
    sum->scope.channel = DRAMSTAT_NONE;
    print_line(output, sum, is_only_socket && !output->table.is_crowded ? "total" : "all");
}

void columns_readings(struct output *output, const struct dramstat_reading *readings, size_t count)
{
    struct line total = {.scope = DRAMSTAT_WHOLE_SYSTEM}, socket = {0}, line;
    int64_t whole_ns = 0;
    size_t end = 0, at = 0;

    choose_columns(&output->table, readings, count);
    if (table_header_is_due(output))
        print_header(output);
    /* Regions come last. They overlap the rest, and are in no total. */
    for (; end < count && !readings[end].scope.region; end++)
        whole_ns = MAX(whole_ns, readings[end].duration_ns);
    while (at < end) {
        at += take_line(&line, readings + at, end - at);
        bool is_channel = line.scope.channel != DRAMSTAT_NONE;
        bool ends_socket = at == end || readings[at].scope.socket != line.scope.socket;

        if (!line.is_vacant && (is_channel || !socket.parts)) {
            print_line(output, &line, NULL);
            socket.scope = line.scope;
            add_line(is_channel ? &socket : &total, &line, whole_ns);
        }
        if (socket.parts && ends_socket) {
            print_socket(output, &socket, is_channel ? NULL : &line, at == end && !total.parts);
            add_line(&total, &socket, whole_ns);
            socket = (struct line){0};
        }
    }
    if (total.parts > 1)
        print_line(output, &total, "total");
    while (at < count) {
        at += take_line(&line, readings + at, count - at);
        if (!line.is_vacant)
            print_line(output, &line, NULL);
    }
    if (!output->table.interval_ns)
        print_amounts(output, &total, (double)whole_ns / 1e9);
    else if (total.parts > 1)
        table_end_line(output);
}
