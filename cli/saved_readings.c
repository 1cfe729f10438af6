#include "saved_readings.h"
#include "lazy.h"
#include "messages.h"
#include "output/output.h"
#include "values.h"
#include <ctype.h>
#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

/* clang-format off */
#define JANSSON_CALLS(X) \
    X(json_loads) X(json_object_get) X(json_string_value) X(json_integer_value) X(json_real_value) \
    X(json_delete)
/* clang-format on */
LAZY_LIBRARY(jansson, "libjansson.so.4", JANSSON_CALLS)

/* clang-format off */
enum key {
    VERSION, HOST, TIME, SECONDS, METRIC, UNIT, STATUS, SOURCE, VALUE, SOCKET, CHANNEL, NODE, CPU,
    PID, THREADS, SIZE, PMU, CGROUP, REGION, NAME, COVERAGE, REASON, KEYS, LAST_NEEDED = SOURCE
};
static const char key_names[KEYS][9] = {
    "v", "host", "time", "seconds", "metric", "unit", "status", "source", "value", "socket",
    "channel", "node", "cpu", "pid", "threads", "size", "pmu", "cgroup", "region", "name",
    "coverage", "reason",
};
/* clang-format on */

enum { LONGEST_LINE = 65536, MOST_COLUMNS = 256 };
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACE " \t\r\n"

/* JSON gives numbers, and CSV gives text for everything. */
struct field {
    const char *text;
    long double number; /* holds any count exactly */
    bool is_number;
};

struct reader {
    struct jansson jansson;
    json_t *object;
    struct field fields[KEYS];
    enum key columns[MOST_COLUMNS]; /* KEYS: not one of ours */
    size_t column_count;
    char separator;
    char line[LONGEST_LINE], copy[LONGEST_LINE];
};

static ssize_t peek(int fd, char *start, size_t size)
{
    ssize_t got = pread(fd, start, size, 0);
    int ends[2];

    if (got >= 0 || errno != ESPIPE || pipe2(ends, O_CLOEXEC) < 0)
        return got;
    got = tee(fd, ends[1], size, 0);
    got = got > 0 ? read(ends[0], start, got) : got;
    close(ends[0]);
    close(ends[1]);
    return got;
}

static const char *skip_space(const char *text)
{
    text += strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    return text + strspn(text, SPACE);
}

static bool is_utf16(const char *start)
{
    return strncmp(start, "\xff\xfe", 2) == 0 || strncmp(start, "\xfe\xff", 2) == 0;
}

bool is_saved_readings(const char *path)
{
    bool is_stdin = strcmp(path, "-") == 0;
    char start[1024] = "";
    struct stat file;

    /* To open and close a named pipe would end its writer. */
    if (!is_stdin && (lstat(path, &file) < 0 || S_ISFIFO(file.st_mode)))
        return false;
    AUTO_CLOSE int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    return peek(fd, start, sizeof start - 1) > 0 &&
           (*skip_space(start) == '{' || strcasestr(start, "metric") || is_utf16(start));
}

/* Each of these two returns what follows the value, or NULL if that is not of the plainest kind. */
static char *take_plain_text(char *at, const char **text)
{
    if (*at != '"')
        return NULL;
    for (*text = ++at; *at != '"'; at++)
        if (*at < ' ' || *at > '~' || *at == '\\')
            return NULL;
    *at = '\0';
    return at + 1;
}

static char *take_plain_number(char *at, struct field *field)
{
    enum { MOST_DIGITS = 19 }; /* that always fit 64 bits */
    uint64_t digits = 0, divisor = 1;
    bool is_fraction = false;
    int count = 0;

    for (; isdigit((unsigned char)*at); at++, count++) {
        digits = digits * 10 + (*at - '0');
        divisor *= is_fraction ? 10 : 1;
        if (!is_fraction && at[1] == '.' && isdigit((unsigned char)at[2]))
            is_fraction = true, at++;
    }
    if (!count || count > MOST_DIGITS)
        return NULL;
    *field = (struct field){.number = (long double)digits / divisor, .is_number = true};
    return at;
}

/* Nearly all lines are as dramstat wrote them: known keys, no spaces and no escapes. Jansson takes
 * several times as long for those, so it gets only the others, and names all that is wrong. */
static bool split_plain_json(struct reader *reader, const char *line)
{
    char *at = memcpy(reader->copy, line, strlen(line) + 1);
    enum key key = KEYS - 1;
    unsigned seen = 0;

    do {
        const char *name;
        int tried = 0;

        if (!(at = take_plain_text(at + 1, &name)) || *at++ != ':')
            return false;
        do
            key = (key + 1) % KEYS;
        while (strcmp(name, key_names[key]) != 0 && ++tried < KEYS);
        if (tried == KEYS || seen & BIT(key))
            return false;
        seen |= BIT(key);
        at = *at == '"'                    ? take_plain_text(at, &reader->fields[key].text)
             : strncmp(at, "null", 4) == 0 ? at + 4
                                           : take_plain_number(at, &reader->fields[key]);
    } while (at && *at == ',');
    return at && *at == '}' && !at[1 + strspn(at + 1, SPACE)];
}

static int split_json(struct reader *reader, const char *line, struct dramstat_error *error)
{
    const struct jansson *jansson = &reader->jansson;
    json_error_t problem;

    if (split_plain_json(reader, line))
        return 0;
    memset(reader->fields, 0, sizeof reader->fields);
    if (!jansson->json_loads)
        TRY(jansson_load(&reader->jansson, error));
    if (reader->object)
        jansson->json_delete(reader->object);
    reader->object = jansson->json_loads(line, JSON_REJECT_DUPLICATES, &problem);
    if (!reader->object)
        return fail(error, EBADMSG, "this is not one JSON object: %s", problem.text);
    for (enum key key = 0; key < KEYS; key++) {
        const json_t *value = jansson->json_object_get(reader->object, key_names[key]);
        struct field *field = &reader->fields[key];

        if (!value || json_is_null(value))
            continue;
        field->is_number = json_is_number(value);
        if (json_is_integer(value))
            field->number = jansson->json_integer_value(value);
        else if (json_is_real(value))
            field->number = jansson->json_real_value(value);
        else if (!(field->text = jansson->json_string_value(value)))
            return fail(error, EBADMSG, "`%s` is neither text nor a number", key_names[key]);
    }
    return 0;
}

/* Unquotes in place. `*rest` is NULL after the last; the result is NULL if its quotes are wrong. */
static char *take_cell(char **rest, char separator)
{
    char *cell = *rest + strspn(*rest, " "), *next = cell, *end = cell;

    if (*cell == '"') {
        for (next++; *next != '"' || *++next == '"'; *end++ = *next++)
            if (!*next)
                return NULL;
        next += strspn(next, " \r\n");
        if (*next && *next != separator)
            return NULL;
    } else {
        end = next = strchrnul(cell, separator);
        while (end > cell && isspace((unsigned char)end[-1]))
            end--;
    }
    *rest = *next ? next + 1 : NULL;
    *end = '\0';
    /* What text_csv_field() put before a formula. */
    return cell + (*cell == '\'' && strspn(cell + 1 + strspn(cell + 1, " ?"), "=+-@"));
}

static int take_header(struct reader *reader, char **cells, size_t count,
                       struct dramstat_error *error)
{
    unsigned seen = 0;

    for (size_t i = 0; i < count; i++) {
        enum key key = 0;

        while (key < KEYS && strcasecmp(cells[i], key_names[key]) != 0)
            key++;
        if (key < KEYS && seen & BIT(key))
            return fail(error, EBADMSG, "there are two columns `%s`", key_names[key]);
        seen |= BIT(key);
        reader->columns[i] = key;
    }
    if (!(seen & BIT(METRIC)))
        return fail(error, EBADMSG, "this is neither a JSON reading nor the header of CSV ones");
    reader->column_count = count;
    return 0;
}

/* Returns 1 for a line that has no reading. */
static int split_csv(struct reader *reader, char *line, struct dramstat_error *error)
{
    char *cells[MOST_COLUMNS];
    size_t count = 0, headings = 0, filled = 0;

    if (!reader->column_count)
        reader->separator = line[strcspn(line, ",;\t")] ?: ',';
    for (; line; count++) {
        if (count == MOST_COLUMNS)
            return fail(error, EBADMSG, "there are more than %d columns", MOST_COLUMNS);
        if (!(cells[count] = take_cell(&line, reader->separator)))
            return fail(error, EBADMSG, "the quotes of column %zu are not closed at its end",
                        count + 1);
        filled += *cells[count] != '\0';
        headings += count < reader->column_count && reader->columns[count] < KEYS &&
                    strcasecmp(cells[count], key_names[reader->columns[count]]) == 0;
    }
    if (!filled)
        return 1;
    /* Files that were joined have a header each. */
    if (!reader->column_count || headings > LAST_NEEDED)
        return take_header(reader, cells, count, error) ?: 1;
    if (count != reader->column_count)
        return fail(error, EBADMSG, "it has %zu columns, and the header has %zu", count,
                    reader->column_count);
    for (size_t i = 0; i < count; i++)
        if (reader->columns[i] < KEYS && (*cells[i] || reader->columns[i] == HOST))
            reader->fields[reader->columns[i]].text = cells[i];
    return 0;
}

static bool is_given(const struct field *field)
{
    return field->text || field->is_number;
}

static int convert_number(struct field *fields, enum key key, long double most, bool is_whole,
                          struct dramstat_error *error)
{
    struct field *field = &fields[key];
    char *end = NULL;

    if (field->text)
        field->number = strtold(field->text, &end);
    if (end && (*end || end == field->text))
        return fail(error, EBADMSG, "`%s` is '%.40s', not a plain number such as 1234.5",
                    key_names[key], field->text);
    if (!(field->number >= 0 && field->number <= most) ||
        (is_whole && field->number != (long double)(uint64_t)field->number))
        return fail(error, EBADMSG, "`%s` cannot be %Lg", key_names[key], field->number);
    /* A spreadsheet writes a long count so, and its last digits are lost. */
    if (is_whole && field->text && strpbrk(field->text, "eE"))
        return fail(error, EBADMSG, "`%s` has been rounded to %.40s", key_names[key], field->text);
    return 0;
}

static const char *word_of(enum key key, int n)
{
    return key == UNIT     ? dramstat_unit_name(n)
           : key == STATUS ? dramstat_status_name(n)
                           : dramstat_source_name(n);
}

static int convert_word(const struct field *fields, enum key key, struct dramstat_error *error)
{
    const char *text = fields[key].text ?: "a number";

    for (int n = 0; word_of(key, n); n++)
        if (is_word(text, word_of(key, n)))
            return n;
    return fail(error, EBADMSG, "`%s` cannot be '%.40s'", key_names[key], text);
}

static int id_of(const struct field *field)
{
    return is_given(field) ? (int)field->number : DRAMSTAT_NONE;
}

static int convert_value(struct field *fields, struct dramstat_reading *reading,
                         struct dramstat_error *error)
{
    bool is_amount = reading->unit == DRAMSTAT_BYTES || reading->unit == DRAMSTAT_EVENTS;

    if (reading->status >= DRAMSTAT_ESTIMATED)
        reading->reason = fields[REASON].text ?: "the file gives no reason";
    if (!has_value(reading))
        return 0;
    if (!is_given(&fields[VALUE]))
        return fail(error, EBADMSG, "its status is %s, but it has no value",
                    dramstat_status_name(reading->status));
    TRY(convert_number(fields, VALUE, UINT64_MAX, is_amount, error));
    reading->value = (double)fields[VALUE].number;
    reading->count = is_amount ? (uint64_t)fields[VALUE].number : 0;
    return 0;
}

static int convert(struct field *fields, struct dramstat_reading *reading,
                   struct dramstat_error *error)
{
    const long double latest_second = 9e9; /* its nanoseconds fit 63 bits */

    for (enum key key = 0; key <= LAST_NEEDED; key++)
        if (!is_given(&fields[key]) || ((key == HOST || key == METRIC) && !fields[key].text))
            return fail(error, EBADMSG, "this is not a reading: it has no `%s`", key_names[key]);
    TRY(convert_number(fields, VERSION, INT_MAX, true, error));
    if (fields[VERSION].number != READING_FORMAT_VERSION)
        return fail(error, EBADMSG, "its format is version %Lg, and this dramstat reads %d",
                    fields[VERSION].number, READING_FORMAT_VERSION);
    TRY(convert_number(fields, TIME, latest_second, false, error));
    TRY(convert_number(fields, SECONDS, latest_second, false, error));
    TRY(convert_number(fields, COVERAGE, 1, false, error));
    for (enum key key = SOCKET; key <= SIZE; key++)
        TRY(convert_number(fields, key, key == SIZE ? UINT64_MAX : INT_MAX, true, error));
    *reading = (struct dramstat_reading){
        .time_ns = (int64_t)(fields[TIME].number * 1e6L + 0.5L) * MICROSECOND,
        .duration_ns = (int64_t)(fields[SECONDS].number * 1e9L + 0.5L),
        .metric = fields[METRIC].text,
        .scope = {id_of(&fields[SOCKET]), id_of(&fields[CHANNEL]), id_of(&fields[NODE]),
                  id_of(&fields[CPU]), id_of(&fields[PID]), fields[PMU].text, fields[CGROUP].text,
                  fields[REGION].text, fields[NAME].text},
        .value = NAN,
        .coverage = is_given(&fields[COVERAGE]) ? (double)fields[COVERAGE].number : 1,
        .size = (uint64_t)fields[SIZE].number,
        .threads = (unsigned)fields[THREADS].number,
    };
    reading->unit = TRY(convert_word(fields, UNIT, error));
    reading->status = TRY(convert_word(fields, STATUS, error));
    reading->source = TRY(convert_word(fields, SOURCE, error));
    return convert_value(fields, reading, error);
}

/* Returns 1 for a line that has no reading. */
static int parse_line(struct reader *reader, struct dramstat_reading *reading,
                      struct dramstat_error *error)
{
    const char *start = skip_space(reader->line);

    memset(reader->fields, 0, sizeof reader->fields);
    if (is_utf16(start))
        return fail(error, EBADMSG, "this is UTF-16; save it as UTF-8");
    if (strlen(reader->line) == LONGEST_LINE - 1)
        return fail(error, EBADMSG, "it is longer than %d bytes", LONGEST_LINE - 2);
    if (!*start)
        return 1;
    /* A tab may stand for an empty first cell. */
    char *cells = reader->line + strspn(reader->line, BYTE_ORDER_MARK);
    return (*start == '{' ? split_json(reader, start, error) : split_csv(reader, cells, error))
               ?: convert(reader->fields, reading, error);
}

static int read_lines(struct reader *reader, FILE *file, const char *path, reading_taker *take,
                      void *context, struct dramstat_error *error)
{
    bool has_readings = false;

    for (size_t number = 1; fgets(reader->line, sizeof reader->line, file); number++) {
        struct dramstat_reading reading;
        struct dramstat_error cause;
        int result = parse_line(reader, &reading, &cause);

        if (result == -EBADMSG && feof(file) && has_readings) {
            notice("%s ends in the middle of line %zu, which is left out", path, number);
        } else if (result < 0) {
            error_set(error, -result, "%s, line %zu: %s", path, number, cause.message);
            error_remedy(error, "%s", cause.remedy);
            return result;
        } else if (result == 0) {
            has_readings = true;
            TRY(take(context, reader->fields[HOST].text, &reading, error));
        }
    }
    return ferror(file) ? fail(error, errno, "cannot read %s: %m", path) : 0;
}

int saved_readings_each(const char *path, reading_taker *take, void *context,
                        struct dramstat_error *error)
{
    AUTO_FREE struct reader *reader = calloc(1, sizeof *reader);

    if (!reader)
        return fail_memory(error);
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return fail(error, errno, "cannot open %s: %m", path);
    int result = read_lines(reader, file, file == stdin ? "stdin" : path, take, context, error);
    if (reader->object)
        reader->jansson.json_delete(reader->object);
    if (file != stdin)
        fclose(file);
    return result;
}
