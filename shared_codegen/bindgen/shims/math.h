#pragma once
/* What the inline functions of cuComplex.h call. */
float fabsf(float), sqrtf(float);
double fabs(double), sqrt(double);
