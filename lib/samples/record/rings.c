#include "rings.h"
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

/* Unprivileged users may lock 512 KiB for each CPU. */
enum { LARGEST_RING = 4 << 20, USUAL_RING = 512 << 10, ALL_RINGS = 32 << 20 };

static int open_tap(struct rings *rings, const struct dramstat_machine *machine,
                    struct sampler *sampler, struct perf_target target,
                    struct dramstat_error *error)
{
    struct tap tap = {.cpu = target.cpu,
                      .starts_itself = sampler->attr.enable_on_exec,
                      .follows_task = target.pid != ANY_TASK};
    uint64_t id;

    if (!ARRAY_RESERVE(&rings->taps, rings->taps.count + 1))
        return fail_memory(error);
    tap.fd = sampler_open(machine, sampler, target, &tap.leader, error);
    if (tap.fd < 0)
        return tap.fd == -ESRCH ? 0 : tap.fd;
    rings->taps.items[rings->taps.count++] = tap;
    rings->living_taps += tap.follows_task;
    if (ioctl(tap.fd, PERF_EVENT_IOC_ID, &id) < 0)
        return fail(error, EIO, "cannot identify %s: %m", sampler->name);
    return ARRAY_APPEND(&sampler->ids, id) ? 0 : fail_memory(error);
}

static void unmap(struct rings *rings)
{
    ARRAY_EACH (ring, rings)
        munmap(ring->page, getpagesize() + rings->size);
    rings->count = 0;
}

static bool is_first_on_cpu(const struct rings *rings, const struct tap *tap)
{
    return tap == rings->taps.items || tap[-1].cpu != tap->cpu;
}

/* Returns an errno. */
static int map_all(struct rings *rings)
{
    ARRAY_EACH (tap, &rings->taps) {
        if (!is_first_on_cpu(rings, tap))
            continue;
        if (!ARRAY_RESERVE(rings, rings->count + 1))
            return ENOMEM;
        char *bytes =
            mmap(NULL, getpagesize() + rings->size, PROT_READ | PROT_WRITE, MAP_SHARED, tap->fd, 0);
        if (bytes == MAP_FAILED)
            return errno;
        rings->items[rings->count++] = (struct ring){(void *)bytes, bytes + getpagesize()};
    }
    return 0;
}

static int map_largest(struct rings *rings, size_t cpu_count, struct dramstat_error *error)
{
    int code;

    for (rings->size = LARGEST_RING;
         rings->size > USUAL_RING && rings->size * cpu_count > ALL_RINGS;)
        rings->size /= 2;
    for (; (code = map_all(rings)); rings->size /= 2) {
        unmap(rings);
        if ((code == EPERM || code == ENOMEM) && rings->size > (size_t)getpagesize())
            continue;
        error_set(error, ENOMEM, "cannot lock memory for the samples: %s", strerror(code));
        error_remedy(error, "end other recordings, or raise `ulimit -l`");
        return -ENOMEM;
    }
    return 0;
}

/* All are watched, since one whose task has ended no longer tells of its ring. */
static int connect_taps(struct rings *rings, struct dramstat_error *error)
{
    int owner = -1;

    rings->epoll = epoll_create1(EPOLL_CLOEXEC);
    ARRAY_EACH (tap, &rings->taps) {
        if (is_first_on_cpu(rings, tap))
            owner = tap->fd;
        if (rings->epoll < 0 ||
            (tap->fd != owner && ioctl(tap->fd, PERF_EVENT_IOC_SET_OUTPUT, owner) < 0) ||
            epoll_ctl(rings->epoll, EPOLL_CTL_ADD, tap->fd,
                      &(struct epoll_event){EPOLLIN, {.ptr = tap}}) < 0)
            return fail(error, EIO, "cannot connect the samplers of CPU %d: %m", tap->cpu);
    }
    return 0;
}

int rings_open(struct rings *rings, const struct dramstat_machine *machine,
               struct samplers *samplers, const struct ids *threads, struct dramstat_error *error)
{
    ARRAY_EACH (sampler, samplers)
        sampler->ids.count = 0;
    ARRAY_EACH (cpu, &machine->cpus)
        ARRAY_EACH (sampler, samplers) {
            if (ids_find(&sampler->cpus, cpu->id) < 0)
                continue;
            if (!threads->count || sampler->is_machine_wide)
                TRY(open_tap(rings, machine, sampler, (struct perf_target){ANY_TASK, cpu->id},
                             error));
            else
                ARRAY_EACH (tid, threads)
                    TRY(open_tap(rings, machine, sampler, (struct perf_target){*tid, cpu->id},
                                 error));
        }
    ARRAY_EACH (sampler, samplers)
        if (!sampler->ids.count)
            return fail(error, ESRCH, "the process has ended");
    TRY(map_largest(rings, machine->cpus.count, error));
    return connect_taps(rings, error);
}

static int switch_tap(const struct tap *tap, unsigned long request)
{
    return ioctl(tap->leader == NO_LEADER ? tap->fd : tap->leader, request, 0);
}

int rings_enable(struct rings *rings, struct dramstat_error *error)
{
    ARRAY_EACH (tap, &rings->taps)
        if (!tap->starts_itself && switch_tap(tap, PERF_EVENT_IOC_ENABLE) < 0)
            return fail(error, EIO, "cannot start sampling on CPU %d: %m", tap->cpu);
    return 0;
}

uint64_t rings_disable(struct rings *rings)
{
    uint64_t lost = 0;

    ARRAY_EACH (tap, &rings->taps) {
        struct {
            uint64_t count, lost;
        } values;

        switch_tap(tap, PERF_EVENT_IOC_DISABLE);
        if (read(tap->fd, &values, sizeof values) == sizeof values)
            lost += values.lost;
    }
    return lost;
}

void rings_wait(struct rings *rings, int64_t ns)
{
    struct epoll_event events[256];
    int count = epoll_wait(rings->epoll, events, LENGTH(events), (int)howmany(ns, MILLISECOND));

    for (int i = 0; i < count; i++) {
        const struct tap *tap = events[i].data.ptr;

        if (events[i].events & (EPOLLHUP | EPOLLERR) &&
            epoll_ctl(rings->epoll, EPOLL_CTL_DEL, tap->fd, NULL) == 0)
            rings->living_taps -= tap->follows_task;
    }
}

void rings_close(struct rings *rings)
{
    close_descriptor(&rings->epoll);
    unmap(rings);
    ARRAY_EACH (tap, &rings->taps) {
        close_descriptor(&tap->fd);
        close_descriptor(&tap->leader);
    }
    free(rings->items);
    free(rings->taps.items);
    *rings = (struct rings){.epoll = -1};
}
