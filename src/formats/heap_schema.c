#include "formats/heap_schema.h"

#include "profile/profile.h"

#define COLUMN(row, field, coding)                                                                 \
    {                                                                                              \
        offsetof(struct row, field), sizeof(((struct row *)0)->field), coding                      \
    }

const struct heap_table heap_tables[HEAP_TABLE_KINDS] = {
    [HEAP_RUN] = {"INFO",
                  sizeof(struct profile),
                  {
                      COLUMN(profile, command, HEAP_STRING),
                      COLUMN(profile, start_unix_ns, HEAP_PLAIN),
                      COLUMN(profile, duration_ns, HEAP_PLAIN),
                  }},
    [HEAP_MODULES] = {"MODS",
                      sizeof(struct module),
                      {
                          COLUMN(module, path, HEAP_STRING),
                          COLUMN(module, build_id, HEAP_STRING),
                          COLUMN(module, modified_ns, HEAP_PLAIN),
                          COLUMN(module, bias, HEAP_PLAIN),
                          COLUMN(module, start, HEAP_PLAIN),
                          COLUMN(module, end, HEAP_PLAIN),
                          COLUMN(module, generated, HEAP_PLAIN),
                          COLUMN(module, symbols, HEAP_PLAIN),
                      }},
    [HEAP_FRAMES] = {"FRAM",
                     sizeof(struct frame),
                     {
                         COLUMN(frame, module, HEAP_PLAIN),
                         COLUMN(frame, address, HEAP_DELTA),
                         COLUMN(frame, location_count, HEAP_PLAIN),
                     }},
    [HEAP_LOCATIONS] = {"LOCS",
                        sizeof(struct location),
                        {
                            COLUMN(location, function, HEAP_STRING),
                            COLUMN(location, file, HEAP_STRING),
                            COLUMN(location, line, HEAP_PLAIN),
                        }},
    [HEAP_STACKS] = {"STAK",
                     sizeof(struct stack),
                     {
                         COLUMN(stack, caller, HEAP_BACK),
                         COLUMN(stack, frame, HEAP_DELTA),
                     }},
    [HEAP_PROCESSES] = {"PROC",
                        sizeof(struct process),
                        {
                            COLUMN(process, pid, HEAP_DELTA),
                            COLUMN(process, parent, HEAP_PLAIN),
                            COLUMN(process, origin, HEAP_PLAIN),
                            COLUMN(process, executable, HEAP_STRING),
                            COLUMN(process, command, HEAP_STRING),
                            COLUMN(process, allocator, HEAP_STRING),
                            COLUMN(process, ending, HEAP_PLAIN),
                            COLUMN(process, ending_code, HEAP_PLAIN),
                            COLUMN(process, start_ns, HEAP_DELTA),
                            COLUMN(process, end_ns, HEAP_DELTA),
                            COLUMN(process, peak_ns, HEAP_DELTA),
                            COLUMN(process, peak_margin, HEAP_PLAIN),
                            COLUMN(process, threads, HEAP_PLAIN),
                        }},
    [HEAP_SITES] = {"SITE",
                    sizeof(struct site),
                    {
                        COLUMN(site, process, HEAP_DELTA),
                        COLUMN(site, stack, HEAP_DELTA),
                        COLUMN(site, thread, HEAP_STRING),
                        COLUMN(site, call, HEAP_STRING),
                        COLUMN(site, main_thread, HEAP_PLAIN),
                        COLUMN(site, space, HEAP_PLAIN),
                        COLUMN(site, account.allocations, HEAP_PLAIN),
                        COLUMN(site, account.allocated, HEAP_PLAIN),
                        COLUMN(site, account.temporary, HEAP_PLAIN),
                        COLUMN(site, account.live, HEAP_PLAIN),
                        COLUMN(site, account.live_blocks, HEAP_PLAIN),
                        COLUMN(site, account.peak, HEAP_PLAIN),
                        COLUMN(site, account.peak_blocks, HEAP_PLAIN),
                    }},
    [HEAP_TICKS] = {"TICK",
                    sizeof(struct tick),
                    {
                        COLUMN(tick, elapsed_ns, HEAP_DELTA),
                        COLUMN(tick, heap, HEAP_DELTA),
                        COLUMN(tick, mapped, HEAP_DELTA),
                        COLUMN(tick, resident, HEAP_DELTA),
                        COLUMN(tick, heap_high, HEAP_DELTA),
                        COLUMN(tick, allocations, HEAP_DELTA),
                        COLUMN(tick, sample_count, HEAP_PLAIN),
                    }},
    [HEAP_SAMPLES] = {"SAMP",
                      sizeof(struct sample),
                      {
                          COLUMN(sample, site, HEAP_DELTA),
                          COLUMN(sample, live, HEAP_SIGNED),
                      }},
    [HEAP_NOTES] = {"NOTE",
                    sizeof(struct note),
                    {
                        COLUMN(note, process, HEAP_PLAIN),
                        COLUMN(note, partial, HEAP_PLAIN),
                        COLUMN(note, text, HEAP_STRING),
                    }},
};
