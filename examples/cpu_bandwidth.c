/* How do I get each CPU's bandwidth from Intel MBM or AMD QoS? The monitor deals out the RMIDs,
 * beats the wrap, scales the counts, and puts everything back. */
#include <dramstat.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    DRAMSTAT_OPTIONS(dramstat_monitor_options, safely, .watcher = true);
    DRAMSTAT_OPTIONS(dramstat_who_options, options, .by = DRAMSTAT_BY_CPU);
    struct dramstat_monitor *monitor;
    struct dramstat_error error;
    const struct dramstat_reading *rows;

    if (dramstat_open(&monitor, &safely, &error) < 0 ||
        dramstat_add_who(monitor, &options, &error) < 0 || dramstat_start(monitor, &error) < 0) {
        dramstat_close(monitor);
        errx(1, "%s\n%s", error.message, error.remedy);
    }
    dramstat_wait(monitor, 1);
    size_t count = dramstat_read(monitor, &rows);
    for (const struct dramstat_reading *row = rows; row < rows + count; row++)
        if (row->scope.cpu != DRAMSTAT_NONE && strcmp(row->metric, "total") == 0)
            printf("cpu %d: %.2f GB/s (%s)\n", row->scope.cpu,
                   row->value / (double)row->duration_ns, dramstat_status_name(row->status));
    dramstat_close(monitor);
    return 0;
}
