/* Why does PAPI refuse an uncore event without :cpu=0? Here its name is enough, and it is counted
 * on every channel of every socket.
 * usage: count_event UNC_M_WPQ_CYCLES_FULL */
#include <dramstat.h>
#include <err.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    DRAMSTAT_OPTIONS(dramstat_count_options, options, .by = DRAMSTAT_BY_CHANNEL);
    struct dramstat_monitor *monitor;
    struct dramstat_error error;
    const struct dramstat_reading *rows;

    if (argc != 2)
        errx(2, "name an event");
    if (dramstat_open(&monitor, NULL, &error) < 0 ||
        dramstat_add_events(monitor, argv[1], &options, &error) < 0 ||
        dramstat_start(monitor, &error) < 0)
        errx(1, "%s\n%s", error.message, error.remedy);
    dramstat_wait(monitor, 1);
    size_t count = dramstat_read(monitor, &rows);
    for (const struct dramstat_reading *row = rows; row < rows + count; row++)
        printf("socket %d channel %d: %.0f (%s)\n", row->scope.socket, row->scope.channel,
               row->value, dramstat_status_name(row->status));
    dramstat_close(monitor);
    return 0;
}
