// Keeps N Orders and 20 Quotes, and loses 5 Quotes and a pair. A child keeps 7 Orders.
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>

struct Message {
    virtual ~Message() = default;
    Message *volatile next = nullptr;
};
struct Order : Message {
    char text[984] = {};
};
struct Quote : Message {
    char text[84] = {};
};
struct img;
template <class T> struct Box : Message {
}; // Its name would be markup.

Message *volatile book;

template <class T> [[gnu::noinline]] static Message *make()
{
    return new T;
}

[[gnu::noinline]] static void keep(Message *(*maker)(), int count)
{
    while (count--) {
        Message *message = maker();
        message->next = book;
        book = message;
    }
}

[[gnu::noinline]] static void lose_quotes()
{
    for (int i = 0; i < 5; i++)
        make<Quote>();
}

[[gnu::noinline]] static void lose_pair()
{
    Message *box = make<Box<img>>();
    box->next = make<Order>();
    box->next->next = box;
}

[[gnu::noinline]] static void wipe_stack()
{
    volatile char below[1 << 14] = {};
    (void)below;
}

int main(int, char **argv)
{
    if (!fork()) {
        keep(make<Order>, 7);
        return 0;
    }
    wait(nullptr);
    keep(make<Order>, atoi(argv[1]));
    keep(make<Quote>, 20);
    lose_quotes();
    lose_pair();
    wipe_stack();
}
