// What the rest of the driver needs of the tests' controls.
#pragma once

#include "calls.h"

inline auto& calls_by_name = *new std::map<std::string, long>;
inline auto& errors_by_name = *new std::map<std::string, long>;

void count_error(const std::string& name, CUresult status);
void fail_if_planned(const std::string& name, unsigned traits);
