#include "tasks.h"
#include <search.h>

enum { NO_SPACE = -1, MAX_FORKS_WITHOUT_EXEC = 256 };

/* A process's addresses, from its fork or exec on. */
struct space {
    uint64_t born;
    int parent; /* what it has not mapped itself is as it was in this one, then */
    struct timeline timeline;
    void *areas; /* during the replay: a tsearch() tree of those that the kernel has now */
};

struct process {
    uint64_t pid;
    ARRAY(int) spaces; /* in the order of time */
};

struct thread {
    uint64_t tid;
    label_t name;
};

struct area {
    uint64_t start, end;
    uint32_t top; /* the layer at its upper end */
};

void tasks_init(struct tasks *tasks)
{
    *tasks = (struct tasks){.processes = KEYMAP_OF(struct process, 1),
                            .threads = KEYMAP_OF(struct thread, 1)};
}

bool tasks_note(struct tasks *tasks, struct change change, const struct mapping *mapping)
{
    change.order = tasks->changes.count;
    if (mapping)
        change.mapping = tasks->mappings.count;
    return (!mapping || ARRAY_APPEND(&tasks->mappings, *mapping)) &&
           ARRAY_APPEND(&tasks->changes, change);
}

static int by_overlap(const void *left, const void *right)
{
    const struct area *a = left, *b = right;

    return (a->start >= b->end) - (a->end <= b->start);
}

static struct area *area_in(const struct space *space, uint64_t start, uint64_t end)
{
    struct area **found = tfind(&(struct area){start, end}, &space->areas, by_overlap);

    return found ? *found : NULL;
}

static bool add_area(struct space *space, struct area area)
{
    struct area *copy = malloc(sizeof *copy);

    if (copy && (*copy = area, tsearch(copy, &space->areas, by_overlap)))
        return true;
    free(copy);
    return false;
}

static bool replace_areas(struct space *space, struct area fresh)
{
    for (struct area *found; (found = area_in(space, fresh.start, fresh.end));) {
        struct area old = *found;

        tdelete(found, &space->areas, by_overlap);
        free(found);
        if (old.start < fresh.start &&
            !add_area(space, (struct area){old.start, fresh.start, old.top}))
            return false;
        if (old.end > fresh.end && !add_area(space, (struct area){fresh.end, old.end, old.top}))
            return false;
    }
    return add_area(space, fresh);
}

static struct mapping *mapping_of(const struct tasks *tasks, const struct space *space,
                                  const struct area *area)
{
    return &tasks->mappings.items[space->timeline.items[area->top].value];
}

/* The area at `address`, if the kernel would have merged it with `mapping`. */
static const struct area *merged_area(const struct tasks *tasks, const struct space *space,
                                      const struct mapping *mapping, uint64_t address)
{
    const struct area *area = area_in(space, address, address + 1);
    const struct mapping *old = area ? mapping_of(tasks, space, area) : NULL;

    if (!old || mapping->kind == MAPS_FILE || old->protection != mapping->protection)
        return NULL;
    return old->kind == MAPS_ANONYMOUS || old->name == mapping->name ? area : NULL;
}

/* Gives the addresses of `layer` to the mapping that `area` ends in. Where nothing has ever been,
 * they were always its: the fault that makes a stack grow comes before the news of it. */
static void grow(struct tasks *tasks, struct space *space, const struct area *area,
                 struct layer *layer, struct area *whole)
{
    struct layer *old = &space->timeline.items[area->top];
    struct mapping *grown = &tasks->mappings.items[old->value];
    const struct mapping *news = &tasks->mappings.items[layer->value];

    grown->start = MIN(grown->start, layer->start);
    grown->end = MAX(grown->end, layer->end);
    grown->name = news->name; /* a heap's first part is reported without its name */
    grown->kind = news->kind;
    layer->value = old->value;
    if (area_in(space, layer->start, layer->end) ||
        (old->end != layer->start && old->start != layer->end))
        return;
    old->start = MIN(old->start, layer->start);
    old->end = MAX(old->end, layer->end);
    whole->top = area->top;
    layer->start = layer->end;
}

/* The kernel merges anonymous neighbours and reports the whole, which would make one object of all
 * of a program's arrays. New mappings go below old ones, so what is new at the lower end is a new
 * object, unless this is the stack; what is new at the upper end is growth, as of a heap. */
static bool map(struct tasks *tasks, struct space *space, const struct change *change)
{
    struct mapping *mapping = &tasks->mappings.items[change->mapping];
    struct area whole = {mapping->start, mapping->end, space->timeline.count};
    struct layer layer = {whole.start, whole.end, change->time, change->mapping};
    const struct area *lower = merged_area(tasks, space, mapping, whole.start);
    const struct area *upper = merged_area(tasks, space, mapping, whole.end - 1);
    bool keeps_lower = lower && lower->start == whole.start && lower->end < whole.end;
    bool is_named = mapping->kind == MAPS_NAMED;

    if (upper && upper->end == whole.end &&
        (!is_named || mapping_of(tasks, space, upper)->name == mapping->name)) {
        whole.top = upper->top;
        layer.start = mapping->start = keeps_lower ? lower->end : whole.start;
        layer.end = mapping->end = MAX(upper->start, layer.start);
        if (is_named && layer.start < layer.end)
            grow(tasks, space, upper, &layer, &whole);
    } else if (keeps_lower) {
        layer.start = lower->end;
        grow(tasks, space, lower, &layer, &whole);
    }
    return (layer.start == layer.end || ARRAY_APPEND(&space->timeline, layer)) &&
           replace_areas(space, whole);
}

static int latest_space(const struct tasks *tasks, int pid)
{
    const struct process *process = keymap_find(&tasks->processes, KEY(pid));

    return process ? process->spaces.items[process->spaces.count - 1] : NO_SPACE;
}

static bool add_space(struct tasks *tasks, int pid, uint64_t born, int parent)
{
    struct process *process = keymap_get(&tasks->processes, KEY(pid));

    return process && ARRAY_APPEND(&process->spaces, tasks->spaces.count) &&
           ARRAY_APPEND(&tasks->spaces, (struct space){born, parent});
}

static bool name_thread(struct tasks *tasks, int tid, label_t name)
{
    struct thread *thread = keymap_get(&tasks->threads, KEY(tid));

    if (thread && name)
        thread->name = name;
    return thread;
}

static bool apply(struct tasks *tasks, const struct change *change)
{
    switch (change->kind) {
    case CHANGE_MAP:
        return (latest_space(tasks, change->pid) != NO_SPACE ||
                add_space(tasks, change->pid, 0, NO_SPACE)) &&
               map(tasks, &tasks->spaces.items[latest_space(tasks, change->pid)], change);
    case CHANGE_FORK:
        return name_thread(tasks, change->tid, tasks_thread_name(tasks, change->parent_tid)) &&
               (change->pid == change->parent_pid ||
                add_space(tasks, change->pid, change->time,
                          latest_space(tasks, change->parent_pid)));
    case CHANGE_EXEC:
        return name_thread(tasks, change->tid, change->name) &&
               add_space(tasks, change->pid, change->time, NO_SPACE);
    default:
        return name_thread(tasks, change->tid, change->name);
    }
}

static int by_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;

    return COMPARE(a->time, b->time) ?: COMPARE(a->order, b->order);
}

bool tasks_replay(struct tasks *tasks)
{
    ARRAY_SORT(&tasks->changes, by_time);
    ARRAY_EACH (change, &tasks->changes)
        if (!apply(tasks, change))
            return false;
    free(tasks->changes.items);
    tasks->changes = (typeof(tasks->changes)){0};
    ARRAY_EACH (space, &tasks->spaces) {
        tdestroy(space->areas, free);
        space->areas = NULL;
        if (!timeline_seal(&space->timeline))
            return false;
    }
    return true;
}

static int space_at(const struct tasks *tasks, int pid, uint64_t time, struct extent *same)
{
    const struct process *process = keymap_find(&tasks->processes, KEY(pid));
    int found = NO_SPACE;

    for (size_t low = 0, high = process ? process->spaces.count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        uint64_t born = tasks->spaces.items[process->spaces.items[middle]].born;

        if (born <= time) {
            found = process->spaces.items[middle];
            same->from = MAX(same->from, born);
            low = middle + 1;
        } else {
            same->until = MIN(same->until, born);
            high = middle;
        }
    }
    return found;
}

struct mapping *tasks_mapping(const struct tasks *tasks, int pid, uint64_t address, uint64_t time,
                              struct extent *same)
{
    int index = space_at(tasks, pid, time, same);

    for (int depth = 0; index != NO_SPACE && depth < MAX_FORKS_WITHOUT_EXEC; depth++) {
        const struct space *space = &tasks->spaces.items[index];
        struct extent inherited = *same;
        const struct layer *layer =
            timeline_find(&space->timeline, address, time, depth ? &inherited : same);

        /* What a parent maps later is nothing to its child. */
        extent_narrow(same, inherited.start, inherited.end);
        if (layer)
            return &tasks->mappings.items[layer->value];
        time = space->born;
        index = space->parent;
    }
    return NULL;
}

label_t tasks_thread_name(const struct tasks *tasks, int tid)
{
    const struct thread *thread = keymap_find(&tasks->threads, KEY(tid));

    return thread ? thread->name : NO_LABEL;
}

void tasks_free(struct tasks *tasks)
{
    ARRAY_EACH (space, &tasks->spaces) {
        tdestroy(space->areas, free);
        timeline_free(&space->timeline);
    }
    for (size_t i = 0; i < tasks->processes.count; i++)
        free(((struct process *)keymap_at(&tasks->processes, i))->spaces.items);
    free(tasks->changes.items);
    free(tasks->mappings.items);
    free(tasks->spaces.items);
    keymap_free(&tasks->processes);
    keymap_free(&tasks->threads);
}
