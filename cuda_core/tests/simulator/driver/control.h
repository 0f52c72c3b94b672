// What the rest of the driver needs of the tests' controls.
#pragma once

#include "calls.h"

inline auto& calls_by_name = *new std::map<std::string, long>;

void fail_if_planned(const std::string& name, unsigned traits);
