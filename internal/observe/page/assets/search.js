// Hides the tools that lack a word of the search.

export function searchTools() {
  for (const section of document.querySelectorAll(".tools")) {
    const words = section.querySelector("input").value.toLowerCase().split(/\s+/);
    for (const row of section.querySelectorAll("tbody tr")) {
      const text = row.textContent.toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
  }
}

document.addEventListener("input", searchTools);
