/* How do I count each socket's memory traffic? There is no PMU, CPU or encoding to choose. */
#include <dramstat.h>
#include <err.h>
#include <stdio.h>

int main(void)
{
    struct dramstat_monitor *monitor;
    struct dramstat_error error;
    const struct dramstat_reading *rows;

    if (dramstat_open(&monitor, NULL, &error) < 0 ||
        dramstat_add_traffic(monitor, NULL, &error) < 0 || dramstat_start(monitor, &error) < 0)
        errx(1, "%s\n%s", error.message, error.remedy);
    dramstat_wait(monitor, 1);
    size_t count = dramstat_read(monitor, &rows);
    for (const struct dramstat_reading *row = rows; row < rows + count; row++)
        if (row->status >= DRAMSTAT_NOT_COUNTED)
            printf("socket %d %s: no value (%s)\n", row->scope.socket, row->metric, row->reason);
        else
            printf("socket %d %s: %.0f %s (%s)\n", row->scope.socket, row->metric, row->value,
                   dramstat_unit_name(row->unit), dramstat_status_name(row->status));
    dramstat_close(monitor);
    return 0;
}
