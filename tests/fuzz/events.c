/* libFuzzer target: the first byte picks a CPU generation, and the rest is a list of events.
 * Besides not crashing, whatever is accepted must mean the same again in perf's spelling. */
#include "events/event.h"
#include "events/generation.h"
#include <stdio.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct dramstat_machine *machine_for(uint8_t choice)
{
    /* The last is this machine, with its sysfs. */
    static const char *const cpus[] = {"jkt", "clx", "spr", "gnr", "snb", "adl", "zen4", NULL};
    static struct dramstat_machine *machines[LENGTH(cpus)];
    size_t n = choice % LENGTH(cpus);
    DRAMSTAT_OPTIONS(dramstat_machine_options, options, .cpu = cpus[n]);

    if (!machines[n] && dramstat_machine_open(&machines[n], &options, NULL) < 0)
        abort();
    return machines[n];
}

static void check_spelling(const struct dramstat_machine *machine,
                           const struct dramstat_event *event)
{
    AUTO(events_free) struct events again = {0};
    struct dramstat_error error = {0};
    /* What the kernel sets or drops is left out of a spelling. */
    const uint64_t dropped = 0x80530000;

    if (strcmp(event->generation ?: "", machine->generation->name ?: "") != 0)
        return;
    if (events_parse(machine, event->perf, NULL, &again, &error) == 0 &&
        !((again.items->config[0] ^ event->config[0]) & ~dropped) &&
        memcmp(again.items->config + 1, event->config + 1, 3 * sizeof *event->config) == 0 &&
        again.items->exclude_user == event->exclude_user &&
        again.items->exclude_kernel == event->exclude_kernel)
        return;
    fprintf(stderr, "'%s' is not '%s' %s\n", event->perf, event->spelling, error.message);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* An '@' would have it read this machine's files. */
    if (!size || memchr(data, '@', size))
        return -1;
    AUTO_FREE char *list = strndup((const char *)data + 1, size - 1);
    AUTO(events_free) struct events events = {0};
    const struct dramstat_machine *machine = machine_for(*data);
    const struct dramstat_event *event;
    struct dramstat_events *explained;
    struct dramstat_error wanted, *error = *data >= 0xf8 ? &wanted : NULL;

    /* Suggestions and explanations search the whole catalogue, and so get fewer of the runs. */
    if (*data < 0xc0) {
        events_parse(machine, list, NULL, &events, NULL);
    } else if (dramstat_explain(machine, list, NULL, &explained, error) == 0) {
        for (size_t i = 0; (event = dramstat_event_at(explained, i)); i++)
            check_spelling(machine, event);
        dramstat_events_free(explained);
    }
    return 0;
}
