package identity

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPastItsShareAnIdentityForgetsOnlyItsOwn(t *testing.T) {
	cache, ann, bob := NewCache[int, string](2), Identity{Name: "ann"}, Identity{Name: "bob"}
	cache.Add(ann, 0, "ann's")
	for key := 1; key <= 100; key++ {
		cache.Add(bob, key, strconv.Itoa(key))
	}
	kept, _ := cache.Get(0)
	assert.Equal(t, "ann's", kept)

	cache.Get(99)
	forgotten, _ := cache.Add(bob, 101, "101")
	assert.Equal(t, "100", forgotten, "the least recently used goes")
}

// The model is a list with the least recently used first.
func TestACacheAgreesWithAPlainList(t *testing.T) {
	const share = 3
	type row struct {
		holder     Identity
		key, value int
	}
	var model []row
	cache, random := NewCache[int, int](share), rand.New(rand.NewPCG(1, 2))

	for step := 1; step <= 20_000; step++ {
		next := row{Identity{Name: strconv.Itoa(random.IntN(6))}, random.IntN(30), step}
		var before row
		if i := slices.IndexFunc(model, func(r row) bool { return r.key == next.key }); i >= 0 {
			before, model = model[i], slices.Delete(slices.Clone(model), i, i+1)
		}

		switch random.IntN(5) {
		case 0:
			cache.Remove(next.key)
		case 1:
			value, ok := cache.Get(next.key)
			require.Equal(t, before.value, value)
			if ok {
				model = append(model, before)
			}
		default:
			own := slices.DeleteFunc(slices.Clone(model), func(r row) bool { return r.holder != next.holder })
			var oldest row
			if len(own) == share {
				oldest = own[0]
			} else if len(model) == 4*share {
				oldest = model[0]
			}
			forgotten, ok := cache.Add(next.holder, next.key, next.value)
			require.Equal(t, oldest.value, forgotten)
			require.Equal(t, oldest != row{}, ok)
			model = append(slices.DeleteFunc(model, func(r row) bool { return r == oldest }), next)
		}
	}

	for _, r := range model {
		cache.Remove(r.key)
	}
	assert.Empty(t, cache.keys, "an identity that holds nothing costs nothing")
}
