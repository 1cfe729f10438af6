/* faults COUNT: makes about that many page faults, from two threads and four functions, in a
 * global, the heap, lasting mappings, and mappings that come and go. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { PAGE = 4096, PAGES = 2048, SIZE = PAGE * PAGES, THREADS = 2, SITES = 4 };

static _Alignas(PAGE) char table[THREADS][SIZE];
static char *heap[THREADS];
static long rounds;

/* Reads, since they need no fresh page and so come faster. */
#define SITE(name, stride)                                                                         \
    __attribute__((noinline)) static void name(char *pages)                                        \
    {                                                                                              \
        for (size_t i = 0; i < PAGES; i++)                                                         \
            (void)*(volatile char *)(pages + i * (stride) % PAGES * PAGE + i % 64 * 64);           \
        madvise(pages, SIZE, MADV_DONTNEED);                                                       \
    }
SITE(scan_global, 1)
SITE(walk_heap, 7)
SITE(probe_mapping, 129)
SITE(fill_scratch, 3)

static char *map(void)
{
    char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        exit(1);
    return pages;
}

static void *work(void *number)
{
    char *lasting = map();

    for (long round = 0; round < rounds; round++) {
        char *scratch = map();

        scan_global(table[(size_t)number]);
        walk_heap(heap[(size_t)number]);
        probe_mapping(lasting);
        fill_scratch(scratch);
        munmap(scratch, SIZE);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t other;

    if (argc != 2 || !mallopt(M_MMAP_MAX, 0) || prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) < 0)
        return 2;
    rounds = strtol(argv[1], NULL, 10) / (THREADS * SITES * PAGES);
    for (int i = 0; i < THREADS; i++)
        if (!(heap[i] = aligned_alloc(PAGE, SIZE)))
            return 1;
    if (pthread_create(&other, NULL, work, (void *)1))
        return 1;
    work(NULL);
    return pthread_join(other, NULL);
}
