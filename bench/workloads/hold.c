/* hold BLOCKS SIZE: pauses with all the blocks live. */
#include "workload.h"

int main(int argc, char **argv)
{
    size_t size = argument(argc, argv, 2);
    if (!size)
        return 2;
    for (size_t count = argument(argc, argv, 1); count > 0; count--)
        used(malloc(size));
    pause_for_measurement();
    return 0;
}
