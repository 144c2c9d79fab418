package tune

import "time"

// canPoll is false because reading a pipe holds a thread here, so one thread is never enough.
const canPoll = false

func cpuTime() time.Duration { return 0 }
