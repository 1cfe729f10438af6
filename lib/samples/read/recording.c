#include "recording.h"
#include "files.h"
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

void recording_note_damage(struct dramstat_recording *recording, uint64_t offset, const char *why)
{
    snprintf(recording->damage, sizeof recording->damage,
             "reading stopped at byte %" PRIu64 " of %" PRIu64 ": %s", offset, recording->file_size,
             why);
    recording->info.damage = recording->damage;
}

int recording_check(const struct dramstat_recording *recording, struct dramstat_error *error)
{
    const struct dramstat_error *earlier = &recording->binaries.failure;

    if (earlier->code && error)
        *error = *earlier;
    return earlier->code ?: recording->labels.failed ? fail_memory(error) : 0;
}

/* A pipe cannot be read twice, so it goes to a file without a name. */
static int spool(struct dramstat_recording *recording, const char *path,
                 struct dramstat_error *error)
{
    const char *chosen = secure_getenv("TMPDIR"), *folder = chosen && *chosen ? chosen : "/tmp";
    AUTO_CLOSE int input = recording->fd;
    char name[PATH_MAX], chunk[1 << 16], magic[sizeof PERF_MAGIC] = PERF_MAGIC;

    snprintf(name, sizeof name, "%s/dramstat-XXXXXX", folder);
    recording->fd = mkostemp(name, O_CLOEXEC);
    if (recording->fd < 0 || unlink(name) < 0)
        return fail(error, errno, "cannot keep a copy of %s in %s: %m", path, folder);
    /* What is no recording may never end. */
    while (strcmp(magic, PERF_MAGIC) == 0) {
        ssize_t size = TEMP_FAILURE_RETRY(read(input, chunk, sizeof chunk));

        if (size <= 0)
            return size ? fail(error, EIO, "cannot read %s: %m", path) : 0;
        if (write_all(recording->fd, chunk, size) < 0 ||
            pread(recording->fd, magic, sizeof magic - 1, 0) < 0)
            return fail(error, errno, "cannot keep a copy of %s in %s: %m", path, folder);
        recording->file_size += size;
    }
    return 0;
}

static int open_file(struct dramstat_recording *recording, const char *path, bool is_stdin,
                     struct dramstat_error *error)
{
    struct stat status;

    recording->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (recording->fd < 0 || fstat(recording->fd, &status) < 0)
        return fail(error, errno, "cannot open %s: %m", path);
    if (S_ISDIR(status.st_mode))
        return fail(error, EISDIR, "%s is a folder, not a recording", path);
    if (!S_ISREG(status.st_mode)) {
        recording->binaries.recorded_ns = INT64_MAX;
        return spool(recording, path, error);
    }
    recording->file_size = status.st_size;
    recording->binaries.recorded_ns = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
    return 0;
}

static bool count_sample(struct dramstat_recording *recording, const struct record *record)
{
    struct layout *layout = layout_of_sample(&recording->layouts, record);
    struct sample sample;

    if (!layout)
        return false;
    /* Of a sample that is as long as one that was whole, only a latency could be news. */
    if (record->size != layout->whole_size ||
        (!recording->info.has_latency && layout->attr.sample_type & PERF_SAMPLE_WEIGHT_TYPE)) {
        if (!sample_decode(layout, record, &sample))
            return false;
        layout->whole_size = layout->attr.sample_type & VARYING_FIELDS ? SIZE_MAX : record->size;
        recording->info.has_latency |= sample.latency && sample_is_load(&sample);
    }
    layout->samples++;
    recording->info.samples++;
    return true;
}

static int survey(struct dramstat_recording *recording, struct dramstat_error *error)
{
    AUTO(stream_close) struct stream stream;
    struct record record;

    TRY(stream_open(&stream, recording->fd, recording->data, error));
    for (uint64_t ordinal = 0; TRY(stream_next(&stream, &record, error)); ordinal++) {
        if (record.type == PERF_RECORD_SAMPLE
                ? count_sample(recording, &record)
                : TRY(sideband_read(recording, &record, ordinal, error)))
            continue;
        stream.damage = "a record there is damaged";
        stream.current->at -= sizeof(struct perf_event_header) + record.size;
        break;
    }
    if (stream.damage)
        recording_note_damage(recording, stream_position(&stream), stream.damage);
    return tasks_replay(&recording->tasks) ? 0 : fail_memory(error);
}

static bool is_page_faults(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static int threshold_of(const struct perf_event_attr *attr, const char *name)
{
    const char *term = strstr(name, THRESHOLD_TERM);

    if (attr->precise_ip && is_load_latency_code(attr->config))
        return (uint16_t)attr->config1;
    return term ? (uint16_t)strtoul(term + strlen(THRESHOLD_TERM), NULL, 0) : DRAMSTAT_NONE;
}

static int describe_events(struct dramstat_recording *recording, struct dramstat_error *error)
{
    struct dramstat_recording_info *info = &recording->info;

    info->min_latency = DRAMSTAT_NONE;
    info->is_page_faults = info->samples > 0;
    /* Newer versions of perf add the kernel's total to the losses that they were told of. */
    info->lost = MAX(info->lost, recording->lost_as_summed_up);
    ARRAY_EACH (layout, &recording->layouts) {
        const struct perf_event_attr *attr = &layout->attr;

        if (!layout->name)
            layout->name = label_format(&recording->labels, "type %u, config %#llx", attr->type,
                                        (unsigned long long)attr->config);
        const char *name = label_text(&recording->labels, layout->name);
        if (!ARRAY_APPEND(&recording->events,
                          (struct dramstat_recorded_event){name, layout->samples}))
            return fail_memory(error);
        info->min_latency = MAX(info->min_latency, threshold_of(attr, name));
        if (!layout->samples)
            continue;
        info->is_page_faults &= is_page_faults(attr);
        info->has_addresses |= !!(attr->sample_type & PERF_SAMPLE_ADDR);
        info->has_call_chains |= !!(attr->sample_type & PERF_SAMPLE_CALLCHAIN);
    }
    info->events = recording->events.items;
    info->event_count = recording->events.count;
    return 0;
}

static int load(struct dramstat_recording *recording, const char *path,
                const struct dramstat_recording_options *given, struct dramstat_error *error)
{
    struct dramstat_recording_options *options = &recording->binaries.options;
    struct labels *labels = &recording->labels;
    bool is_stdin = strcmp(path, "-") == 0;

    TRY(OPTIONS_COPY(options, given, error));
    if (options->root && access(options->root, X_OK) < 0)
        return fail(error, EINVAL, "cannot look for binaries in %s: %m", options->root);
    options->root = label_text(labels, label_format(labels, "%s", options->root ?: ""));
    path = is_stdin ? "the input" : path;
    TRY(open_file(recording, path, is_stdin, error));
    TRY(header_read(recording, path, error));
    TRY(survey(recording, error));
    TRY(describe_events(recording, error));
    return recording_check(recording, error);
}

int dramstat_recording_open(struct dramstat_recording **opened, const char *path,
                            const struct dramstat_recording_options *options,
                            struct dramstat_error *error)
{
    struct dramstat_recording *recording = calloc(1, sizeof *recording);

    *opened = NULL;
    if (!recording)
        return fail_memory(error);
    recording->fd = -1;
    labels_init(&recording->labels);
    layouts_init(&recording->layouts);
    tasks_init(&recording->tasks);
    binaries_init(&recording->binaries, &recording->labels);
    int result = load(recording, path, options, error);
    if (result < 0)
        dramstat_recording_close(recording);
    else
        *opened = recording;
    return result;
}

const struct dramstat_recording_info *
dramstat_recording_info(const struct dramstat_recording *recording)
{
    return &recording->info;
}

void dramstat_recording_close(struct dramstat_recording *recording)
{
    if (!recording)
        return;
    close_descriptor(&recording->fd);
    binaries_free(&recording->binaries);
    tasks_free(&recording->tasks);
    layouts_free(&recording->layouts);
    labels_free(&recording->labels);
    free(recording->events.items);
    free(recording->summary);
    free(recording);
}
