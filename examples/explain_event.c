/* Why does libpfm encode the load-latency event as 0x5301cd, and perf as 0x1cd? One is the whole
 * register, and the other lacks the bits that the kernel sets.
 * usage: explain_event snb::MEM_TRANS_RETIRED:LATENCY_ABOVE_THRESHOLD */
#include <dramstat.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    struct dramstat_machine *machine;
    struct dramstat_events *events;
    struct dramstat_error error;

    if (argc != 2)
        errx(2, "name an event");
    if (dramstat_machine_open(&machine, NULL, &error) < 0 ||
        dramstat_explain(machine, argv[1], NULL, &events, &error) < 0)
        errx(1, "%s\n%s", error.message, error.remedy);
    const struct dramstat_event *event = dramstat_event_at(events, 0);
    if (event->has_register)
        printf("register %#" PRIx64 ", ", event->register_value);
    printf("config %#" PRIx64 ", config1 %#" PRIx64 "\n", event->config[0], event->config[1]);
    for (size_t i = 0; i < event->field_count; i++)
        printf("  %-10s %#" PRIx64 "%s\n", event->fields[i].name, event->fields[i].value,
               event->fields[i].is_kernels ? " (set by the kernel)" : "");
    dramstat_events_free(events);
    dramstat_machine_close(machine);
    return 0;
}
