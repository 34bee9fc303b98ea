#include "recorder/patch/plans.h"

#include "recorder/lifecycle/process.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/request.h"

/* A library may be loaded any number of times, and needs one copy. */
static struct copy {
    uint64_t key;
    const struct plan *plan;
} * copies;
static size_t copy_count, copy_capacity;

static struct chunk request_chunk;
static uint32_t chunk_owner;
static struct plan_request draft;
static bool were_missed;

bool plans_were_missed(void)
{
    return were_missed;
}

/* Whether the parts lie within `size` bytes. Their items are for their users to check. */
static bool is_sound(const struct plan *plan, size_t size)
{
    bool is_sound = size >= sizeof *plan && plan->size == size;
    for (int part = 0; is_sound && part < PLAN_PARTS; part++)
        is_sound =
            plan->parts[part].offset % sizeof(uint64_t) == 0 &&
            plan->parts[part].offset + (uint64_t)plan->parts[part].count * plan_item_size(part) <=
                size;
    return is_sound;
}

/* Fills in the draft, and returns the module's key. */
static uint64_t describe(const struct loaded_module *module)
{
    struct text path = text_in(draft.path, sizeof draft.path);
    loaded_path(module, &path);
    struct range id = loaded_build_id(module);
    draft.build_id_size = id.end - id.start <= sizeof draft.build_id ? id.end - id.start : 0;
    memcpy(draft.build_id, (const void *)id.start, draft.build_id_size);
    draft.modified_ns = draft.build_id_size ? 0 : os_modified_ns(draft.path);
    draft.bias = module->bias;
    draft.start = module->range.start;
    draft.end = module->range.end;
    uint64_t key = hash_bytes(draft.modified_ns, path.bytes, path.length);
    return hash_bytes(key, draft.build_id, draft.build_id_size);
}

/* At start-up there is no process yet, and no other thread. */
static bool claim(size_t size, struct chunk *chunk)
{
    bool locks = process_is_recorded();
    if (locks && !process_lock_current())
        return false;
    bool claimed = ledger_file_claim(size, chunk) == 0;
    if (locks)
        process_unlock();
    return claimed;
}

/* Gives the plan's size, and has the plan put in `room` if it fits. */
static bool exchange(struct plan_queue *queue, struct chunk room, uint32_t *size)
{
    draft.pid = os_call(getpid);
    if (!queue->is_served || (chunk_owner != draft.pid && !claim(sizeof draft, &request_chunk)))
        return false;
    chunk_owner = draft.pid;
    draft.room = room.offset;
    draft.room_size = room.size;
    struct plan_request *request = memcpy(request_chunk.memory, &draft, sizeof draft);
    if (!request_submit(&queue->request, request_chunk.offset, &queue->wakeups, &queue->heartbeat,
                        NULL) ||
        !request_wait(&request->is_answered, 0, &queue->heartbeat, NULL)) {
        queue->is_served = false;
        chunk_owner = 0;
        return false;
    }
    *size = request->plan_size;
    return *size <= PLAN_MOST_BYTES;
}

/* Other processes can write to the room, so only a copy can be checked. */
static const struct plan *fetch(struct plan_queue *queue, uint32_t size)
{
    struct chunk room;
    if (!claim(size, &room))
        return NULL;
    struct plan *plan = memory_create(size);
    uint32_t sent = 0;
    if (!plan || !exchange(queue, room, &sent) || sent != size ||
        !is_sound(memcpy(plan, room.memory, size), size)) {
        memory_destroy(plan, size);
        plan = NULL;
    }
    /* Its first page stays, as the way to the ledger's next chunk. */
    os_call(madvise, room.memory, room.size, MADV_REMOVE);
    if (room.size > os_page_size())
        memory_destroy(room.memory + os_page_size(), room.size - os_page_size());
    return plan;
}

/* No image owns it, so nobody else would ever free its room in the file. */
static void release_request_chunk(void)
{
    if (chunk_owner == draft.pid)
        os_call(madvise, request_chunk.memory, request_chunk.size, MADV_REMOVE);
    chunk_owner = 0;
}

const struct plan *plans_ask(struct ledger_header *header, const struct loaded_module *module)
{
    uint64_t key = describe(module);
    draft.mark = (uint32_t)(key >> 32) | 1;
    for (size_t i = 0; i < copy_count; i++)
        if (copies[i].key == key)
            return copies[i].plan;
    for (uint32_t i = 0; i < PLAN_MARK_PROBES; i++)
        if (header->planless[plan_mark_slot(draft.mark, i)] == draft.mark)
            return NULL;
    uint32_t size = 0;
    bool is_answered = exchange(&header->plans, (struct chunk){0}, &size);
    const struct plan *plan =
        is_answered && size &&
                memory_reserve(&copies, &copy_capacity, copy_count + 1, sizeof *copies)
            ? fetch(&header->plans, size)
            : NULL;
    release_request_chunk();
    if (plan)
        copies[copy_count++] = (struct copy){key, plan};
    were_missed |= !plan && (!is_answered || size);
    return plan;
}
