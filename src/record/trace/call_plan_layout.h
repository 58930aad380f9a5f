#pragma once

// The offsets in CallPlan and its steps (remote_calls.h), for the stubs in assembly.
#define CAIRN_PLAN_ERRNO_LOCATION 0
#define CAIRN_PLAN_FRAME 8
#define CAIRN_PLAN_MASK 16
#define CAIRN_PLAN_RESULT 24
#define CAIRN_PLAN_NUMBER 32
#define CAIRN_PLAN_ARGUMENTS 40
#define CAIRN_PLAN_STEPS 88
#define CAIRN_STEP_RESULT 32
#define CAIRN_STEP_COPY_TO 40
#define CAIRN_STEP_BYTES 48
