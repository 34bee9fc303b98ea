#include "formats/folder/shortlist.h"

uint64_t shortlist_offer(struct candidate *list, uint64_t count, uint64_t capacity,
                         struct candidate candidate)
{
    uint64_t slot = 0;
    if (count < capacity) {
        for (slot = count++; slot && list[(slot - 1) / 2].score > candidate.score;
             slot = (slot - 1) / 2)
            list[slot] = list[(slot - 1) / 2];
    } else if (candidate.score > list[0].score) {
        for (uint64_t child; (child = 2 * slot + 1) < count; slot = child) {
            child += child + 1 < count && list[child + 1].score < list[child].score;
            if (list[child].score >= candidate.score)
                break;
            list[slot] = list[child];
        }
    } else {
        return count;
    }
    list[slot] = candidate;
    return count;
}
