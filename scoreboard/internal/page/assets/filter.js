// The ranking's filter. A term is text to find in any cell, or a comparison with a column, such as kp>10.

// numberIn reads 1900, 1,900 or 1.9e3, and gives NaN for anything else.
function numberIn(text) {
  const bare = /^-?\d{1,3}(,\d{3})+(\.\d+)?$/.test(text) ? text.replaceAll(",", "") : text;
  return bare.trim() === "" ? NaN : Number(bare);
}

// columnNames lists what the columns may be called, with each one's place: titles, and then their last words, and any word.
function columnNames(titles) {
  const each = (namesOf) => titles.flatMap((title, column) => namesOf(title.toLowerCase()).map((name) => ({ name, column })));
  const names = [...each((title) => [title]), ...each((title) => [title.replace(/^\S+ /, "")]), ...each((title) => title.split(/[ .]/))];
  return names.filter(({ name }) => name).sort((a, b) => b.name.length - a.name.length);
}

function comparison(column, operator, operand) {
  const number = numberIn(operand);
  // A long number may have been copied from where it was rounded otherwise.
  const digits = operand.replace(/e.*|\D/g, "").replace(/^0+/, "").length;
  const near = (x) => operand.includes(".") && digits >= 4 && digits <= 17 && Number(x.toPrecision(digits)) === number;
  const equal = (value) => value.lower === operand || value.number === number || near(value.number) || (value.missing && operand === "(none)");
  const test = {
    "=": equal,
    "!=": (value) => !equal(value),
    "<": (value) => value.number < number,
    ">": (value) => value.number > number,
    "<=": (value) => value.number <= number,
    ">=": (value) => value.number >= number,
  }[operator];
  return (values) => test(values[column]);
}

// parseFilter returns the tests that a row must pass, and hints about what it could not understand.
// isValue says whether some row has a text in a column, since a value may hold spaces and commas.
function parseFilter(query, titles, isValue) {
  const tests = [];
  const hints = [];
  const names = columnNames(titles);
  const findText = (text) => {
    for (const word of text.split(/[,;]?\s+/).map((part) => part.replace(/^[,;]+|[,;]+$/g, "")).filter(Boolean)) {
      tests.push((values) => values.some((value) => value.lower.includes(word)));
    }
  };
  const compare = ({ column, name, operator }, text) => {
    const whole = text.replace(/[\s,;:]+$/, "");
    const first = isValue(column, whole) ? whole : whole.match(/^("[^"]*"|\S*)/)[0];
    const operand = first.replace(/[,;:]$/, "").replace(/^"(.*)"$/, "$1");
    // A colon ends the name in a cell's details, and its results follow.
    if (first === whole || !first.endsWith(":")) findText(whole.slice(first.length));
    if (column < 0) {
      hints.push(`No column is called “${name}”, so that is ignored. The columns are: ${titles.join(", ")}.`);
    } else if (operand !== "" && /[<>]/.test(operator) && Number.isNaN(numberIn(operand))) {
      hints.push(`“${operand}” is not a number, so ${name}${operator} is ignored.`);
    } else if (operand !== "") {
      tests.push(comparison(column, operator, operand));
    }
  };

  // Between two operators lie one comparison's value, any plain words, and the next one's column.
  const pieces = query.toLowerCase().trim().split(/\s*(<=|>=|!=|==|=|<|>)\s*/);
  let open = null;
  for (let i = 0; i < pieces.length; i += 2) {
    const piece = pieces[i];
    const known = names.find(({ name }) => piece.endsWith(name) && /(^|[\s,;(])$/.test(piece.slice(0, -name.length)));
    const { name, column } = known ?? { name: piece.match(/[^\s,;]*$/)[0], column: -1 };
    const last = i === pieces.length - 1;
    const text = last ? piece : piece.slice(0, piece.length - name.length);
    if (open) compare(open, text);
    else findText(text);
    open = last ? null : { name, column, operator: pieces[i + 1].replace("==", "=") };
  }
  return { tests, hints };
}
