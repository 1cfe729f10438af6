/* The functions of a recording that wait longest for memory.
 * usage: slow_functions FILE */
#include <dramstat.h>
#include <err.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    struct dramstat_recording *recording;
    const struct dramstat_summary *summary;
    struct dramstat_error error;

    if (argc != 2)
        errx(2, "name a file from `dramstat record` or `perf record`");
    if (dramstat_recording_open(&recording, argv[1], NULL, &error) < 0 ||
        dramstat_recording_summarize(recording, &summary, &error) < 0)
        errx(1, "%s", error.message);
    for (size_t i = 0; i < summary->function_count; i++)
        printf("%5.1f%% of the samples  %s\n", 100 * summary->functions[i].sample_share,
               summary->functions[i].function);
    dramstat_recording_close(recording);
    return 0;
}
