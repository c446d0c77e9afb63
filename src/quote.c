/*-------------------------------------------------------------------------
 *
 * quote.c
 *	  Users' names in our messages.
 *
 * The name of a role, database or prepared transaction can be any bytes, in the
 * encoding of any database, and nothing records which.  It must not end its
 * quotation, begin a line, steer a terminal, or make the message fail to convert
 * to the client's encoding.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "quote.h"

/* Control characters, line separators, and those that reorder text */
static bool
is_control(pg_wchar c)
{
	return c < 0x20 || (c >= 0x7F && c <= 0x9F) ||
		c == 0x061C || c == 0x200E || c == 0x200F ||
		(c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

/*
 * The length of the first character if it can be shown as it is, or else 0.
 * Beyond ASCII we trust only UTF-8, for which other text hardly ever passes.
 */
static int
printable_length(const char *text)
{
	int			length = 1;

	if (IS_HIGHBIT_SET(*text))
	{
		if (GetDatabaseEncoding() != PG_UTF8 || pg_get_client_encoding() != PG_UTF8)
			return 0;
		length = pg_encoding_verifymbchar(PG_UTF8, text, strlen(text));
	}

	return length < 0 || is_control(utf8_to_unicode((const unsigned char *) text)) ? 0 : length;
}

/*
 * A name in double quotes, with the escapes \", \\ and \xNN.  Needs no catalog.
 */
char *
sc_quote_name(const char *name)
{
	StringInfoData quoted;

	initStringInfo(&quoted);
	appendStringInfoChar(&quoted, '"');
	while (*name != '\0')
	{
		int			length = printable_length(name);

		if (*name == '"' || *name == '\\')
			appendStringInfoChar(&quoted, '\\');

		if (length > 0)
			appendBinaryStringInfo(&quoted, name, length);
		else
			appendStringInfo(&quoted, "\\x%02x", (unsigned char) *name);
		name += Max(length, 1);
	}
	appendStringInfoChar(&quoted, '"');

	return quoted.data;
}

/* For text in an unknown encoding, with \xNN for each byte that may not be in ours */
char *
sc_readable_text(const char *text)
{
	StringInfoData readable;

	initStringInfo(&readable);
	while (*text !='\0')
	{
		int			length = IS_HIGHBIT_SET(*text) ? printable_length(text) : 1;

		if (length > 0)
			appendBinaryStringInfo(&readable, text, length);
		else
			appendStringInfo(&readable, "\\x%02x", (unsigned char) *text);
		text	  +=Max(length, 1);
	}
	return readable.data;
}

/* Can all of it be shown as it is? */
bool
sc_is_printable(const char *string)
{
	int			length = 1;

	for (; *string != '\0' && length > 0; string += length)
		length = printable_length(string);
	return length > 0;
}

/*
 * An SQL literal for a command that we print.  It stands for the same bytes
 * whatever standard_conforming_strings is.  All beyond ASCII are escaped, since
 * the command may be for a database of another encoding.
 */
char *
sc_quote_literal(const char *string)
{
	StringInfoData quoted;

	initStringInfo(&quoted);
	for (; *string != '\0'; string++)
	{
		if (IS_HIGHBIT_SET(*string) || is_control((unsigned char) *string))
			appendStringInfo(&quoted, "\\x%02x", (unsigned char) *string);
		else if (*string == '\'' || *string == '\\')
			appendStringInfo(&quoted, "%c%c", *string, *string);
		else
			appendStringInfoChar(&quoted, *string);
	}

	return psprintf("%s'%s'", strchr(quoted.data, '\\') != NULL ? "E" : "", quoted.data);
}
