/* Readings as JSON: one object a line, with only the keys that apply. */
#include "output.h"

static void add_interval(struct output *output, const struct dramstat_reading *reading)
{
    struct text *text = &output->text;

    text_add(text, "{\"v\":");
    text_whole(text, READING_FORMAT_VERSION);
    text_add(text, ",\"host\":");
    text_json_string(text, output->host);
    text_add(text, ",\"time\":");
    text_fixed(text, reading->time_ns / MICROSECOND, 6);
    text_add(text, ",\"seconds\":");
    text_fixed(text, reading->duration_ns, 9);
}

static inline void add_number(struct text *text, const char *key, int64_t number, int64_t absent)
{
    if (number == absent)
        return;
    text_add(text, key);
    text_whole(text, number);
}

static inline void add_string(struct text *text, const char *key, const char *words)
{
    if (!words)
        return;
    text_add(text, key);
    text_json_string(text, words);
}

#define KEY(name) ",\"" name "\":"

static void add_rest(struct text *text, const struct dramstat_reading *reading)
{
    const struct dramstat_scope *scope = &reading->scope;

    add_string(text, KEY("metric"), reading->metric);
    add_number(text, KEY("socket"), scope->socket, DRAMSTAT_NONE);
    add_number(text, KEY("channel"), scope->channel, DRAMSTAT_NONE);
    add_string(text, KEY("pmu"), scope->pmu);
    add_number(text, KEY("node"), scope->node, DRAMSTAT_NONE);
    add_number(text, KEY("cpu"), scope->cpu, DRAMSTAT_NONE);
    add_number(text, KEY("pid"), scope->pid, DRAMSTAT_NONE);
    add_string(text, KEY("cgroup"), scope->cgroup);
    add_string(text, KEY("region"), scope->region);
    add_string(text, KEY("name"), scope->name);
    add_number(text, KEY("threads"), reading->threads, 0);
    add_number(text, KEY("size"), (int64_t)reading->size, 0);
    text_add(text, KEY("value"));
    if (has_value(reading))
        text_reading_value(text, reading);
    else
        text_add(text, "null");
    add_string(text, KEY("unit"), dramstat_unit_name(reading->unit));
    add_string(text, KEY("status"), dramstat_status_name(reading->status));
    if (has_coverage(reading)) {
        text_add(text, KEY("coverage"));
        text_coverage(text, reading);
    }
    add_string(text, KEY("reason"), reading->reason);
    add_string(text, KEY("source"), dramstat_source_name(reading->source));
    text_add(text, "}\n");
}

void json_readings(struct output *output, const struct dramstat_reading *readings, size_t count)
{
    output_lines(output, readings, count, add_interval, add_rest);
}
