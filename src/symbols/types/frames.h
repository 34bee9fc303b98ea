/* Unwinds a copy of a stack by CFI, and finds what DWARF's expressions place in its frames. */
#ifndef SYMBOLS_TYPES_FRAMES_H
#define SYMBOLS_TYPES_FRAMES_H

#include "base/reader.h"

#include <elfutils/libdw.h>
#include <glib.h>

enum { FRAME_REGISTERS = 32 };

struct stack_frame {
    uint64_t stack_start;
    struct reader stack;
    uint64_t pc;                         /* Within the call, unless the frame was interrupted. */
    uint64_t registers[FRAME_REGISTERS]; /* As DWARF numbers them. */
    uint32_t known;                      /* A bit for each of those. */
    uint64_t sp, cfa, base;              /* Zero if unknown. */
};

/* Sets the frame's sp and CFA, and makes `caller`, whose pc is zero if there is none. `address` is
 * the pc as the module's file has it. */
bool frame_unwind(struct stack_frame *frame, Dwarf_CFI *cfi, uint16_t machine, uint64_t address,
                  struct stack_frame *caller);

/* Sets the frame's base, from its function's entry. */
void frame_find_base(struct stack_frame *frame, Dwarf_Die *function, uint64_t address);

/* Returns the words that the frame keeps, in its registers and on the stack, as uint64_t. */
GArray *frame_list_words(const struct stack_frame *frame);

/* Fills in the parts of a variable that can be found, and returns whether there were any. */
bool frame_read_variable(const struct stack_frame *frame, Dwarf_Die *variable, uint64_t address,
                         uint8_t *bytes, size_t size);

#endif
