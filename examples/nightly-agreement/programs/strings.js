const text = "Stra\u00dfe caf\u00e9 \u{1F600}";
console.log(text.toUpperCase(), text.length, [...text].length, text.normalize("NFD").length);
console.log("2024-02-29".replace(/(\d+)-(\d+)-(\d+)/, "$3.$2.$1"), encodeURIComponent(text));
