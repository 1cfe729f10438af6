/* The one source of all kernels. kernels.c includes it for each instruction set, after defining:
 *
 *     NAME(word)             a name of that set's own
 *     TARGET                 the attribute that enables it
 *     VECTOR_BYTES
 *     STREAM_LINE(to, line)  non-temporal stores of a line's vectors
 */
#ifdef NAME

#define VECTOR NAME(vector)
#define PER_LINE (LINE / VECTOR_BYTES)
#define INLINE static inline __attribute__((always_inline)) TARGET UNSANITIZED

typedef uint64_t VECTOR __attribute__((vector_size(VECTOR_BYTES), may_alias));

INLINE void NAME(prefetch)(enum kernel kernel, enum prefetch prefetch, bool is_cached,
                           const struct step *step, size_t at)
{
    if (kernel != KERNEL_WRITE)
        PREFETCH(step->first + at, prefetch);
    if (kernel == KERNEL_TRIAD)
        PREFETCH(step->second + at, prefetch);
    if (kernel != KERNEL_READ && is_cached)
        PREFETCH(step->target + at, prefetch);
}

/* `state` is the sum so far; or, for writing, what a line's first vector adds to its offset. */
INLINE void NAME(line)(enum kernel kernel, bool is_cached, const struct step *step, size_t at,
                       VECTOR *state)
{
    VECTOR line[PER_LINE];

    UNROLLED
    for (size_t i = 0; i < PER_LINE; i++) {
        if (kernel == KERNEL_WRITE)
            line[i] = *state + at + i * VECTOR_BYTES;
        else
            line[i] = ((const VECTOR *)(step->first + at))[i];
        if (kernel == KERNEL_TRIAD)
            line[i] += 3 * ((const VECTOR *)(step->second + at))[i];
        if (kernel == KERNEL_READ)
            *state += line[i];
        else if (is_cached)
            ((volatile VECTOR *)(step->target + at))[i] = line[i];
    }
    if (kernel != KERNEL_READ && !is_cached)
        STREAM_LINE((VECTOR *)(step->target + at), line);
}

/* The kernel and the shape are constants here. So there is no branch in the loop, and each stream
 * has loads of its own, by whose addresses the CPU's stride prefetcher tells the streams apart. */
INLINE uint64_t NAME(loop)(enum kernel kernel, const struct shape shape, const struct step step)
{
    VECTOR state = {0};
    uint64_t sum = 0;

    for (size_t i = 0; kernel == KERNEL_WRITE && i < VECTOR_BYTES / sizeof sum; i++)
        state[i] = step.seed + (uintptr_t)step.target + i * sizeof sum;
    for (size_t offset = 0; offset < step.length; offset += (size_t)shape.burst * LINE) {
        UNROLLED
        for (size_t stream = 0; stream < shape.streams; stream++) {
            UNROLLED
            for (size_t line = 0; line < shape.burst; line++) {
                size_t at = stream * step.lane + offset + line * LINE;

                NAME(prefetch)(kernel, shape.prefetch, shape.is_cached, &step, at + shape.distance);
                NAME(line)(kernel, shape.is_cached, &step, at, &state);
            }
        }
    }
    for (size_t i = 0; kernel == KERNEL_READ && i < VECTOR_BYTES / sizeof sum; i++)
        sum += state[i];
    return sum;
}

INLINE uint64_t NAME(by_shape)(enum kernel kernel, const struct shape *shape,
                               const struct step *step)
{
#define SHAPE_CASE(index, ...)                                                                     \
    case index:                                                                                    \
        return NAME(loop)(kernel, (struct shape){__VA_ARGS__}, *step);

    switch (shape - shapes) {
        SHAPES(SHAPE_CASE)
    default:
        return 0;
    }
}

static TARGET UNSANITIZED uint64_t NAME(run)(enum kernel kernel, const struct shape *shape,
                                             const struct step *step)
{
    if (kernel == KERNEL_READ)
        return NAME(by_shape)(KERNEL_READ, shape, step);
    if (kernel == KERNEL_WRITE)
        return NAME(by_shape)(KERNEL_WRITE, shape, step);
    if (kernel == KERNEL_COPY)
        return NAME(by_shape)(KERNEL_COPY, shape, step);
    return NAME(by_shape)(KERNEL_TRIAD, shape, step);
}

#undef SHAPE_CASE
#undef VECTOR
#undef PER_LINE
#undef INLINE
#undef NAME
#undef TARGET
#undef VECTOR_BYTES
#undef STREAM_LINE

#endif
