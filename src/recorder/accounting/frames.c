#include "recorder/accounting/frames.h"

#include "recorder/accounting/shadow.h"
#include "recorder/loader/dynamic.h"
#include "recorder/python/interpreter.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"

enum { ADDRESS_BITS = 47, MAX_MODULES = (1 << (63 - ADDRESS_BITS)) - 1 };
enum { CHEAP_EXPORT_BYTES = 64 << 10 };

/* The first executable segment, and any others that lie as far from it in the file as in memory. */
static void describe_code(struct ledger_module *module, const struct loaded_module *loaded)
{
    for (size_t i = 0; i < loaded->header_count; i++) {
        const Elf64_Phdr *header = &loaded->headers[i];
        if (header->p_type != PT_LOAD || !(header->p_flags & PF_X))
            continue;
        if (!module->code_end) {
            module->code_start = header->p_vaddr;
            module->code_offset = header->p_offset;
        }
        if (header->p_vaddr - module->code_start == header->p_offset - module->code_offset)
            module->code_end = header->p_vaddr + header->p_memsz;
    }
}

/* A library may be deleted right after its constructors have run, and then only a privileged tool
 * can open it. So the exports of one that came later are kept if that is cheap, or if it is gone.
 */
static void keep_exports(struct ledger_module *module, struct image *image,
                         const struct loaded_module *loaded, bool is_gone, struct text *scratch)
{
    if ((!is_gone && !loaded_came_later(loaded)) || image_kept_frames(image) != LEDGER_WHOLE)
        return;
    struct dynamic_exports exports = dynamic_exports(loaded->link_map);
    size_t symbols_size = exports.count * sizeof *exports.symbols;
    size_t size = symbols_size + exports.names_size;
    if (size <= LEDGER_MAX_EXPORT_BYTES &&
        (size <= CHEAP_EXPORT_BYTES || is_gone || loaded_file_is_gone(loaded, scratch)) &&
        os_range_readable((uintptr_t)exports.symbols, symbols_size) &&
        os_range_readable((uintptr_t)exports.names, exports.names_size)) {
        module->exports = image_add_bytes(image, exports.symbols, symbols_size);
        module->export_names = image_add_bytes(image, exports.names, exports.names_size);
    }
}

/* With neither a build id nor a time, this is all that tells two files of one name apart. */
static uint64_t hash_exports(uint64_t hash, const struct loaded_module *loaded)
{
    struct dynamic_exports exports = dynamic_exports(loaded->link_map);
    hash = hash_bytes(hash, exports.symbols, exports.count * sizeof *exports.symbols);
    return hash_bytes(hash, exports.names, exports.names_size);
}

static uint32_t intern_module(struct frames *frames, struct image *image,
                              const struct loaded_module *loaded)
{
    struct text path = text_in(frames->path, sizeof frames->path);
    struct range build_id = loaded_build_id(loaded);
    size_t build_id_size = build_id.end - build_id.start;
    /* A newer file's time would lend the module another build's names. */
    bool is_gone = !build_id_size && loaded_file_is_gone(loaded, &path);
    bool is_dated = !build_id_size && !is_gone;
    path = text_in(frames->path, sizeof frames->path);
    loaded_path(loaded, &path);
    struct ledger_module module = {
        .bias = loaded->bias,
        .start = loaded->range.start,
        .end = loaded->range.end,
        .modified_ns = is_dated ? loaded_modified_ns(loaded, path.bytes) : 0,
    };
    uint64_t key = hash_bytes(module.modified_ns, path.bytes, path.length);
    key = is_gone ? hash_exports(key, loaded) : key;
    key = hash_bytes(key, (const void *)build_id.start, build_id_size) | 1;
    uint32_t id = map_get(&frames->module_ids, key);
    if (id)
        return id;

    module.path = image_add_bytes(image, path.bytes, path.length);
    module.build_id = image_add_bytes(image, (const void *)build_id.start, build_id_size);
    if (module.path.size != path.length || module.build_id.size != build_id_size)
        return FRAME_LOST;
    describe_code(&module, loaded);
    path = text_in(frames->path, sizeof frames->path);
    keep_exports(&module, image, loaded, is_gone, &path);
    id = image_intern(image, &frames->module_ids, key, LEDGER_MODULES, &module);
    return id ? id : FRAME_LOST;
}

static struct cfi_table cfi_of(struct frames *frames, const struct loaded_module *loaded,
                               uint32_t id)
{
    /* .eh_frame may be in another segment than its header, and all between them is mapped. */
    struct cfi_table table = cfi_table_of_header(loaded_segment(loaded, PT_GNU_EH_FRAME).start,
                                                 loaded->range.start, loaded->range.end);
    if (table.rows)
        return table;
    size_t i = 0;
    while (i < frames->indexed_count && frames->indexed[i].id != id)
        i++;
    if (i == frames->indexed_count) {
        if (!memory_reserve(&frames->indexed, &frames->indexed_capacity, i + 1,
                            sizeof *frames->indexed))
            return table;
        frames->indexed[frames->indexed_count++].id = id;
        entry_index_init(&frames->indexed[i].index, loaded);
    }
    return entry_index_table(&frames->indexed[i].index, loaded->range);
}

struct known_module frames_module_at(struct frames *frames, struct image *image, uintptr_t address)
{
    for (size_t i = 0; i < frames->loaded_count; i++)
        if (range_holds(frames->loaded[i].range, address))
            return frames->loaded[i];

    struct loaded_module loaded;
    if (!loaded_find(address, &loaded))
        return (struct known_module){0};
    /* Another module may lie between this one's segments. */
    const Elf64_Phdr *segment = loaded_header_at(&loaded, address);
    uintptr_t start = loaded.bias + segment->p_vaddr;
    struct known_module module = {{start, start + segment->p_memsz},
                                  loaded.bias,
                                  .is_recorder = loaded.link_map->l_ld == _DYNAMIC};
    if (!module.is_recorder)
        module.id = intern_module(frames, image, &loaded);
    module.cfi = cfi_of(frames, &loaded, module.id);
    interpreter_consider(&loaded);
    /* libc unloads some modules without dlclose, but always frees their link_map. */
    shadow_watch(loaded.link_map);
    if (memory_reserve(&frames->loaded, &frames->loaded_capacity, frames->loaded_count + 1,
                       sizeof module))
        frames->loaded[frames->loaded_count++] = module;
    return module;
}

static uint64_t key_of(const struct known_module *module, uintptr_t return_address)
{
    uint64_t address = return_address - module->bias;
    return module->id ? (uint64_t)module->id << ADDRESS_BITS | address
                      : UINT64_C(1) << 63 | address;
}

void frames_prefetch(const struct frames *frames, const struct known_module *module,
                     uintptr_t return_address)
{
    PREFETCH_AHEAD(frames->frame_ids.slots,
                   map_first_index(&frames->frame_ids, key_of(module, return_address)), true);
}

uint32_t frames_intern(struct frames *frames, struct image *image,
                       const struct known_module *module, uintptr_t return_address)
{
    if (module->is_recorder)
        return 0;
    if (module->id > MAX_MODULES) {
        if (module->id != FRAME_LOST)
            image_note_loss(image, LEDGER_LOSS_CAPACITY);
        return FRAME_LOST;
    }
    struct ledger_frame frame = {.address = return_address - module->bias, .module = module->id};
    uint64_t key = key_of(module, return_address);
    bool has_room = module->id ? image_kept_frames(image) : image_takes_generated_frames(image);
    if (!has_room && !map_get(&frames->frame_ids, key)) {
        image_note_cut(image);
        return frames_marker(frames, image);
    }
    uint32_t id = image_intern(image, &frames->frame_ids, key, LEDGER_FRAMES, &frame);
    return id ? id : FRAME_LOST;
}

uint32_t frames_marker(struct frames *frames, struct image *image)
{
    if (!frames->marker)
        frames->marker = image_append(image, LEDGER_FRAMES, &(struct ledger_frame){0});
    return frames->marker ? frames->marker : FRAME_LOST;
}

void frames_forget_addresses(struct frames *frames)
{
    frames->loaded_count = 0;
}

void frames_deinit(struct frames *frames)
{
    memory_destroy(frames->loaded, frames->loaded_capacity * sizeof *frames->loaded);
    for (size_t i = 0; i < frames->indexed_count; i++)
        entry_index_deinit(&frames->indexed[i].index);
    memory_destroy(frames->indexed, frames->indexed_capacity * sizeof *frames->indexed);
    map_deinit(&frames->module_ids);
    map_deinit(&frames->frame_ids);
}
