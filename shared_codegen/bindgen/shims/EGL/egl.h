#pragma once
typedef unsigned int EGLint;
