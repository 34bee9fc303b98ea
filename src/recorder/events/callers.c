#include "recorder/events/callers.h"

#include "recorder/support/compiler.h"
#include "recorder/support/memory.h"

enum { LENGTH_BITS = 16 };

static COLD uint64_t describe(struct callers *callers, uintptr_t address, caller_writer *writer)
{
    if (!memory_reserve(&callers->texts, &callers->capacity, callers->length + CALLER_MAX_TEXT, 1))
        return 0;
    struct caller caller = {.address = address};
    struct loaded_module module;
    if (loaded_find(address - 1, &module)) {
        if (!map_put(&callers->link_maps, (uintptr_t)module.link_map, 1))
            return 0;
        caller.module = &module;
        caller.function = dynamic_function_at(address - 1, module.link_map);
    }
    struct text text = text_in(callers->texts + callers->length, CALLER_MAX_TEXT);
    writer(&caller, &text);
    uint64_t place = callers->length << LENGTH_BITS | text.length;
    if (map_put(&callers->places, address, place))
        callers->length += text.length;
    return place;
}

void callers_add_text(struct callers *callers, uintptr_t address, caller_writer *writer,
                      struct text *text)
{
    uint64_t place = map_get(&callers->places, address);
    if (place || (address && (place = describe(callers, address, writer))))
        text_add_bytes(text, callers->texts + (place >> LENGTH_BITS), place % (1 << LENGTH_BITS));
}

void callers_note_free(struct callers *callers, const void *block)
{
    if (UNLIKELY(map_get(&callers->link_maps, (uintptr_t)block)))
        callers_deinit(callers);
}

void callers_deinit(struct callers *callers)
{
    map_deinit(&callers->places);
    map_deinit(&callers->link_maps);
    memory_destroy(callers->texts, callers->capacity);
    *callers = (struct callers){0};
}
