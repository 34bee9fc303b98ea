// Fills seeded containers, prints the type that each live block should have, and waits.
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unistd.h>
#include <unordered_map>
#include <variant>
#include <vector>

// Each block is noted with the label of the moment, under an address that is no pointer.
static struct {
    size_t hidden;
    const char *label;
} notes[1 << 14];
static size_t note_count;
static const char *volatile label;

__attribute__((noinline)) void *operator new(size_t size)
{
    void *block = calloc(1, size);
    notes[note_count++] = {~(size_t)block, label};
    return block;
}

__attribute__((noinline)) void operator delete(void *block) noexcept
{
    for (size_t i = 0; i < note_count; i++)
        if (notes[i].hidden == ~(size_t)block)
            notes[i] = {};
    free(block);
}

void operator delete(void *block, size_t) noexcept
{
    operator delete(block);
}

#define AS(name, ...) (label = name, __VA_ARGS__)

struct Leaf {
    long weight[5];
};

struct Shape {
    virtual ~Shape() = default;
};

struct Tagged {
    virtual ~Tagged() = default;
    Leaf *tag;
};

namespace shapes
{
template <size_t N> struct Polygon : Tagged, Shape {
    double corners[N];
};
} // namespace shapes

struct Holder {
    std::unique_ptr<Leaf> leaf;
    long more[2];
};

struct Ring {
    std::function<void()> on_close;
};

struct World {
    std::list<int> numbers; // Its nodes point to the start of this block.
    std::vector<Leaf *> leaves;
    std::vector<Tagged> tagged;
    std::vector<std::string> words;
    std::deque<Leaf *> queue;
    std::forward_list<Holder> chain;
    std::map<int, std::unique_ptr<Shape>> shapes;
    std::unordered_map<std::string, std::shared_ptr<Holder>> by_name;
    std::shared_ptr<Leaf> apart;
    std::weak_ptr<Holder> gone;
    std::unique_ptr<Holder[]> holders;
    std::optional<Leaf *> present, absent;
    std::variant<Leaf *, Holder *> choice;
    std::function<long()> small;
};

static Leaf *leaf()
{
    return AS("Leaf", new Leaf());
}

static Leaf *stale()
{
    return AS(nullptr, new Leaf());
}

static std::string word()
{
    return AS("std::string", std::string(30 + random() % 30, 'a') + std::to_string(random()));
}

static void fill_sequences(World &world)
{
    for (int i = 3 + (int)(random() % 100); i > 0; i--)
        AS("std::list<int>", world.numbers.push_back(i));
    for (int i = 3 + (int)(random() % 100); i > 0; i--) {
        Leaf *one = i > 1 ? leaf() : stale();
        AS("std::vector<Leaf*>", world.leaves.push_back(one));
    }
    world.leaves.pop_back();
    AS("std::vector<Tagged>", world.tagged.resize(1));
    world.tagged[0].tag = leaf();
    for (int i = 3 + (int)(random() % 100); i > 0; i--) {
        std::string one = word();
        AS("std::vector<std::string>", world.words.push_back(std::move(one)));
    }
    for (int i = 0, count = 200 + (int)(random() % 1000); i < count; i++) {
        Leaf *one = i && i < count - 1 ? leaf() : stale();
        AS("std::deque<Leaf*>", world.queue.push_back(one));
    }
    world.queue.pop_front();
    world.queue.pop_back();
    for (int i = 3 + (int)(random() % 100); i > 0; i--) {
        AS("std::forward_list<Holder>", world.chain.emplace_front());
        world.chain.front().leaf.reset(leaf());
    }
}

static void fill_maps(World &world)
{
    for (int i = 3 + (int)(random() % 100); i > 0; i--) {
        auto *polygon = AS("shapes::Polygon<4>", new shapes::Polygon<4>());
        polygon->tag = leaf();
        AS("std::map<int, std::unique_ptr<Shape>>", world.shapes[i].reset(polygon));
    }
    for (int i = 3 + (int)(random() % 100); i > 0; i--) {
        auto holder = AS("Holder", std::make_shared<Holder>());
        holder->leaf.reset(leaf());
        std::string name = word();
        AS("std::unordered_map<std::string, std::shared_ptr<Holder>>",
           world.by_name[std::move(name)] = holder);
    }
}

static void fill_others(World &world)
{
    Leaf *apart = leaf();
    AS("std::shared_ptr<Leaf>", world.apart.reset(apart));
    world.gone = AS("std::shared_ptr<Holder>", std::make_shared<Holder>());
    world.holders = AS("Holder[]", std::make_unique<Holder[]>(7));
    world.holders[6].leaf.reset(leaf());
    world.present = leaf();
    world.absent = stale();
    world.absent.reset();
    world.choice = AS("Holder", new Holder());
    world.small = [one = leaf()] { return one->weight[0]; };
}

__attribute__((noinline)) static void lose_a_ring()
{
    auto ring = AS("Ring", std::make_shared<Ring>());
    AS(
        "lambda in lose_a_ring", ring->on_close = [ring] {});
}

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int count, char **arguments)
{
    srandom(count > 1 ? atoi(arguments[1]) : 0);
    label = "std::deque<Leaf*>";
    auto world = std::make_unique<World>();
    notes[0].label = "World";
    lose_a_ring();
    fill_sequences(*world);
    fill_maps(*world);
    fill_others(*world);
    for (size_t i = 0; i < note_count; i++)
        if (notes[i].label)
            printf("%s\n", notes[i].label);
    printf("ready %d\n", getpid());
    fflush(stdout);
    getchar();
}
