#pragma once

#include <atomic>

// The ledger's structures are plain, so that the host can copy them out of a file. The words that
// threads or processes share are read and written through these.
namespace cairn::ledger {

template <class Word>
Word load(const Word& word) {
  return std::atomic_ref(const_cast<Word&>(word)).load(std::memory_order_acquire);
}

// Whoever loads this value also sees everything written before it; so does the host after a kill.
template <class Word>
void publish(Word& word, std::type_identity_t<Word> value) {
  std::atomic_ref(word).store(value, std::memory_order_release);
}

// Stores `value` if the word still has the `expected` one. Otherwise that becomes what it has.
template <class Word>
bool replace(Word& word, Word& expected, std::type_identity_t<Word> value) {
  return std::atomic_ref(word).compare_exchange_strong(expected, value);
}

template <class Word>
void raise_to(Word& word, std::type_identity_t<Word> value) {
  for (Word seen = load(word); seen < value && !replace(word, seen, value);) {
  }
}

// Returns the value before.
template <class Word>
Word increment(Word& word) {
  return std::atomic_ref(word).fetch_add(1);
}

}  // namespace cairn::ledger
