#include "recorder/python/layout.h"

// clang-format off
static const struct python_layout layouts[] = {
    /*   thread    frame                  code                           string */
    {9,  {24, -1}, {24, 32, 104, 0,  0},  {40, 104, 112, 120, 0,   176}, {48, 72}},
    {10, {24, -1}, {24, 32, 96,  0,  0},  {40, 104, 112, 120, 0,   176}, {48, 72}},
    {11, {56, 8},  {48, 32, 56,  68, 69}, {72, 112, 120, 136, 168, 184}, {48, 72}},
    {12, {56, 0},  {8,  0,  56,  0,  70}, {68, 112, 120, 136, 176, 192}, {40, 56}},
    {13, {72, -1}, {8,  0,  56,  0,  70}, {68, 112, 120, 136, 184, 200}, {40, 56}},
    {14, {72, -1}, {8,  0,  56,  0,  74}, {68, 112, 120, 136, 192, 208}, {40, 56}},
};
// clang-format on

const struct python_layout *python_layout_of(unsigned major, unsigned minor)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (major == 3 && minor == layouts[i].minor)
            return &layouts[i];
    return NULL;
}
