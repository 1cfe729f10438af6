/* Readings as CSV, by RFC 4180: one header, and every key in every row. */
#include "output.h"

static void add_interval(struct output *output, const struct dramstat_reading *reading)
{
    struct text *text = &output->text;

    text_whole(text, READING_FORMAT_VERSION);
    text_char(text, ',');
    text_csv_field(text, output->host);
    text_char(text, ',');
    text_fixed(text, reading->time_ns / MICROSECOND, 6);
    text_char(text, ',');
    text_fixed(text, reading->duration_ns, 9);
}

static inline void add_number(struct text *text, int64_t number, int64_t absent)
{
    text_char(text, ',');
    if (number != absent)
        text_whole(text, number);
}

static inline void add_string(struct text *text, const char *words)
{
    text_char(text, ',');
    if (words)
        text_csv_field(text, words);
}

static inline void add_word(struct text *text, const char *our_word)
{
    text_char(text, ',');
    text_add(text, our_word);
}

static void add_keys(struct text *text, const struct dramstat_reading *reading)
{
    const struct dramstat_scope *scope = &reading->scope;

    add_string(text, reading->metric);
    add_number(text, scope->socket, DRAMSTAT_NONE);
    add_number(text, scope->channel, DRAMSTAT_NONE);
    add_string(text, scope->pmu);
    add_number(text, scope->node, DRAMSTAT_NONE);
    add_number(text, scope->cpu, DRAMSTAT_NONE);
    add_number(text, scope->pid, DRAMSTAT_NONE);
    add_string(text, scope->cgroup);
    add_string(text, scope->region);
    add_string(text, scope->name);
    text_char(text, ',');
    if (has_value(reading))
        text_reading_value(text, reading);
    add_word(text, dramstat_unit_name(reading->unit));
    add_word(text, dramstat_status_name(reading->status));
    text_char(text, ',');
    if (has_coverage(reading))
        text_coverage(text, reading);
    add_string(text, reading->reason);
    add_word(text, dramstat_source_name(reading->source));
}

static void add_rest(struct text *text, const struct dramstat_reading *reading)
{
    add_keys(text, reading);
    text_add(text, "\r\n");
}

static void add_bench_rest(struct text *text, const struct dramstat_reading *reading)
{
    add_keys(text, reading);
    add_number(text, reading->threads, 0);
    add_number(text, (int64_t)reading->size, 0);
    text_add(text, "\r\n");
}

void csv_readings(struct output *output, const struct dramstat_reading *readings, size_t count)
{
    if (!output->has_csv_header)
        text_format(&output->text,
                    "v,host,time,seconds,metric,socket,channel,pmu,node,cpu,pid,cgroup,region,name,"
                    "value,unit,status,coverage,reason,source%s\r\n",
                    output->has_bench_keys ? ",threads,size" : "");
    output->has_csv_header = true;
    output_lines(output, readings, count, add_interval,
                 output->has_bench_keys ? add_bench_rest : add_rest);
}
