package identity

// Counts is how many of something each identity holds. It forgets one that holds none.
// The zero value is empty, and it is not safe for concurrent use.
type Counts struct{ held map[Identity]int }

// Of returns how many id holds.
func (c *Counts) Of(id Identity) int { return c.held[id] }

// Add counts one more for id.
func (c *Counts) Add(id Identity) {
	if c.held == nil {
		c.held = map[Identity]int{}
	}
	c.held[id]++
}

// Remove undoes one Add.
func (c *Counts) Remove(id Identity) {
	c.held[id]--
	if c.held[id] == 0 {
		delete(c.held, id)
	}
}
