/* Regions. Run it alone, or as `dramstat -- ./phases`, or `dramstat count -e cycles -- ./phases`.
 */
#include <dramstat.h>
#include <stdio.h>

enum { SIZE = 1 << 23, PASSES = 5 };

static double numbers[SIZE];

int main(void)
{
    double sum = 0;

    dramstat_region_begin("fill");
    for (int i = 0; i < SIZE; i++)
        numbers[i] = i;
    dramstat_region_end("fill");

    for (int pass = 0; pass < PASSES; pass++) {
        dramstat_region_begin("sum");
        for (int i = 0; i < SIZE; i++)
            sum += numbers[i];
        dramstat_region_end("sum");
    }
    printf("%.0f\n", sum);
    return 0;
}
