// Work for the compiler: MACHINES state machines, each with types of its own.
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#ifndef MACHINES
#define MACHINES 1
#endif

template <int Id> struct Machine {
    struct Idle {
        std::string name;
    };
    struct Busy {
        std::vector<int> jobs;
    };
    using State = std::variant<Idle, Busy>;

    static State next(const Idle &idle)
    {
        return Busy{std::vector<int>(idle.name.size(), Id)};
    }

    static State next(const Busy &busy)
    {
        return Idle{std::to_string(busy.jobs.size() + Id)};
    }

    static std::size_t run(int steps)
    {
        std::map<int, std::shared_ptr<State>> history;
        State state = Idle{"start"};
        std::function<void(int)> step = [&](int time) {
            state = std::visit([](const auto &now) { return next(now); }, state);
            history[time] = std::make_shared<State>(state);
        };
        for (int time = 0; time < steps; time++)
            step(time);
        return history.size();
    }
};

template <int... Ids> std::size_t run_each(std::integer_sequence<int, Ids...>, int steps)
{
    return (Machine<Ids>::run(steps) + ...);
}

std::size_t run_all(int steps)
{
    return run_each(std::make_integer_sequence<int, MACHINES>{}, steps);
}
